//! The model file: a safetensors container with one JSON header and a checksum.

mod migrate;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result, ensure};

pub const FORMAT_VERSION: u64 = 2;

/// The metadata entry that holds the header, and the array that holds the checksum.
const HEADER: &str = "facefast";
const CHECKSUM: &str = "checksum";

pub struct ModelFile<'a> {
    tensors: SafeTensors<'a>,
    /// As it was saved, and as this release reads it.
    saved: String,
    header: Value,
    pub kind: String,
}

/// A type that a model's arrays may hold.
pub trait Element: Sized {
    const DTYPE: Dtype;
    fn read(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! elements {
    ($($kind:ty = $dtype:ident),*) => {$(
        impl Element for $kind {
            const DTYPE: Dtype = Dtype::$dtype;
            fn read(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().map(|&value| Self::from_le_bytes(value)).collect()
            }
        }
    )*};
}
elements!(u8 = U8, i8 = I8, i16 = I16, u16 = U16, i32 = I32, u32 = U32, f32 = F32);

impl<'a> ModelFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
            #[serde(default)]
            kind: String,
        }

        let unreadable = |cause| Error::Model(format!("not a model file, or cut off ({cause})"));
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER));
        let header = header
            .ok_or_else(|| Error::Model("a safetensors file, but not a facefast model".into()))?;
        let tensors = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let Versioned { format_version, kind } = from_json(header)?;
        let mut file = Self { tensors, saved: header.clone(), header: from_json(header)?, kind };
        ensure!(
            (1..=FORMAT_VERSION).contains(&format_version),
            Model,
            "format version {format_version}, but this release reads versions 1 to {FORMAT_VERSION}: upgrade facefast"
        );
        let (stored, _) = file.array::<u32>(CHECKSUM)?;
        ensure!(
            stored == [file.checksum(&file.saved)],
            Model,
            "damaged: the checksum does not match"
        );
        if format_version == 1 {
            migrate::from_format_1(&mut file.header);
        }
        Ok(file)
    }

    /// The file of one of the other models that share this one's arrays. A variant's entries replace
    /// those of the header.
    pub fn variant(&self, name: &str) -> Result<Vec<u8>> {
        let missing = || Error::Model(format!("the file has no variant {name:?}"));
        let mut header = self.header.as_object().ok_or_else(missing)?.clone();
        let variants = header.remove("variants").unwrap_or_default();
        header.extend(variants[name].as_object().ok_or_else(missing)?.clone());
        let text = Value::Object(header).to_string();
        let checksum = self.checksum(&text).to_le_bytes();
        let failed = |cause| Error::Model(format!("cannot be written ({cause})"));
        let mut arrays = self.tensors.tensors();
        arrays.retain(|(name, _)| name != CHECKSUM);
        arrays.push((
            CHECKSUM.into(),
            TensorView::new(Dtype::U32, vec![1], &checksum).map_err(failed)?,
        ));
        safetensors::serialize(arrays, Some([(HEADER.to_owned(), text)].into())).map_err(failed)
    }

    /// CRC-32 of a header and then of each array but the checksum, in the order of their names.
    fn checksum(&self, header: &str) -> u32 {
        let mut arrays = self.tensors.tensors();
        arrays.retain(|(name, _)| name != CHECKSUM);
        arrays.sort_by(|a, b| a.0.cmp(&b.0));
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(header.as_bytes());
        for (_, array) in &arrays {
            hasher.update(array.data());
        }
        hasher.finalize()
    }

    pub fn header_json(&self) -> &str {
        &self.saved
    }

    pub fn header<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.header).map_err(|cause| bad_settings(&cause))
    }

    pub fn has_array(&self, name: &str) -> bool {
        self.tensors.tensor(name).is_ok()
    }

    /// The values of an array that must hold `count` of them.
    pub fn values<T: Element>(&self, name: &str, count: usize) -> Result<Vec<T>> {
        let (values, _) = self.array(name)?;
        ensure!(values.len() == count, Model, "the array {name} must hold {count} values");
        Ok(values)
    }

    /// An array's values and its shape.
    pub fn array<T: Element>(&self, name: &str) -> Result<(Vec<T>, Vec<usize>)> {
        let array = self
            .tensors
            .tensor(name)
            .map_err(|_| Error::Model(format!("the array {name} is missing")))?;
        ensure!(array.dtype() == T::DTYPE, Model, "the array {name} is not of type {}", T::DTYPE);
        Ok((T::read(array.data()), array.shape().to_vec()))
    }
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| bad_settings(&cause))
}

fn bad_settings(cause: &serde_json::Error) -> Error {
    Error::Model(format!("bad settings: {cause}"))
}
