//! The model file: a safetensors container with one JSON header and a checksum.

mod migrate;

use std::collections::BTreeMap;

use safetensors::tensor::{TensorInfo, TensorView};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result, ensure};

pub const FORMAT_VERSION: u64 = 4;

/// The metadata entry that holds the header, and the array that holds the checksum.
const HEADER: &str = "facefast";
const CHECKSUM: &str = "checksum";

/// Parsed JSON takes many times the memory of its text.
const MAX_HEADER_BYTES: u64 = 4 << 20;

pub struct ModelFile<'a> {
    arrays: BTreeMap<String, TensorView<'a>>,
    /// As it was saved, and as this release reads it.
    saved: String,
    header: Value,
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
        }

        let unreadable = |cause| Error::Model(format!("not a model file, or cut off ({cause})"));
        let length = bytes.first_chunk().map_or(0, |&length| u64::from_le_bytes(length));
        ensure!(length <= MAX_HEADER_BYTES, Model, "not a model file, or its header is over 4 MB");
        let (length, metadata) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let saved = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER));
        let saved = saved
            .ok_or_else(|| Error::Model("a safetensors file, but not a facefast model".into()))?;
        let view = |(name, info): (String, &TensorInfo)| {
            let data =
                &bytes[size_of::<u64>() + length..][info.data_offsets.0..info.data_offsets.1];
            Ok((name, TensorView::new(info.dtype, info.shape.clone(), data).map_err(unreadable)?))
        };
        let arrays = metadata.tensors().into_iter().map(view).collect::<Result<_>>()?;
        let mut file = Self { arrays, saved: saved.clone(), header: from_json(saved)? };
        let Versioned { format_version } = file.header()?;
        ensure!(
            (1..=FORMAT_VERSION).contains(&format_version),
            Model,
            "format version {format_version}, but this release reads versions 1 to {FORMAT_VERSION}: upgrade facefast"
        );
        let (stored, _) = file.array::<u32>(CHECKSUM)?;
        ensure!(stored == [file.checksum()], Model, "damaged: the checksum does not match");
        file.arrays.remove(CHECKSUM);
        if format_version == 1 {
            migrate::from_format_1(&mut file.header);
        }
        migrate::complete_looks(&mut file.header, format_version);
        Ok(file)
    }

    /// With a name, one of the other models that share this one's arrays. A variant's entries
    /// replace those of the header.
    pub fn variant(mut self, name: Option<&str>) -> Result<Self> {
        let Some(name) = name else { return Ok(self) };
        let missing = || Error::Model(format!("the file has no variant {name:?}"));
        let header = self.header.as_object_mut().ok_or_else(missing)?;
        let variants = header.remove("variants").unwrap_or_default();
        header.extend(variants[name].as_object().ok_or_else(missing)?.clone());
        Ok(Self { saved: self.header.to_string(), ..self })
    }

    /// A file of this model.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let checksum = self.checksum().to_le_bytes();
        let failed = |cause| Error::Model(format!("cannot be written ({cause})"));
        let checksum = TensorView::new(Dtype::U32, vec![1], &checksum).map_err(failed)?;
        let arrays = self.arrays.iter().map(|(name, array)| (name.as_str(), array));
        let header = [(HEADER.to_owned(), self.saved.clone())].into();
        safetensors::serialize(arrays.chain([(CHECKSUM, &checksum)]), Some(header)).map_err(failed)
    }

    /// CRC-32 of the header and then of each array but the checksum, in the order of their names.
    fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.saved.as_bytes());
        for (_, array) in self.arrays.iter().filter(|(name, _)| *name != CHECKSUM) {
            hasher.update(array.data());
        }
        hasher.finalize()
    }

    pub fn kind(&self) -> &str {
        self.header["kind"].as_str().unwrap_or_default()
    }

    pub fn header_json(&self) -> &str {
        &self.saved
    }

    pub fn header<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.header).map_err(|cause| bad_settings(&cause))
    }

    pub fn has_array(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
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
            .arrays
            .get(name)
            .ok_or_else(|| Error::Model(format!("the array {name} is missing")))?;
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
