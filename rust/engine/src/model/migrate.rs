//! Brings the header of an earlier format up to date. Arrays have never changed their meaning.

use serde_json::{Value, json};

/// Only a funnel differs: its proposer was always trees, its nets saw plain crops and gave
/// neither pitch nor occlusion, and its looks treated all guesses alike.
/// Whatever is missing here is reported when the header is read.
pub fn from_format_1(header: &mut Value) -> Option<()> {
    if header["kind"] != "funnel" {
        return None;
    }
    let detector = header.get_mut("detector")?.as_object_mut()?;
    let mut trees = detector.remove("proposer")?;
    detector.insert("suppression".into(), trees.as_object_mut()?.remove("suppression")?);
    detector.insert("proposer".into(), json!({ "trees": trees }));
    let gives =
        json!({ "landmarks": detector.remove("landmarks")?, "pitch": false, "occlusion": false });
    detector.insert("gives".into(), gives);
    for net in detector.get_mut("nets")?.as_array_mut()? {
        let crop = json!({ "side": net["side"], "color": net["color"], "bulge": 0 });
        *net = json!({ "crop": crop, "strides": net["strides"] });
    }
    for look in detector.get_mut("looks")?.as_array_mut()? {
        let added = [("faint", f32::MIN), ("small_cost", 0.0)];
        look.as_object_mut()?.extend(added.map(|(key, value)| (key.into(), json!(value))));
    }
    Some(())
}

/// Settings of a funnel's looks that do nothing at 0, each with the format that brought it.
const ADDED: [(&str, u64); 3] = [("small_doubt", 3), ("company", 3), ("from_size", 4)];

/// Gives the looks of a funnel, and those of its variants, the settings that its `format` lacks.
pub fn complete_looks(header: &mut Value, format: u64) {
    let mend = |model: &mut Value| {
        let looks = model.pointer_mut("/detector/looks").and_then(Value::as_array_mut);
        for look in looks.into_iter().flatten().filter_map(Value::as_object_mut) {
            let missing = ADDED.iter().filter(|(_, since)| format < *since);
            look.extend(missing.map(|&(key, _)| (key.into(), json!(0))));
        }
    };
    mend(header);
    if let Some(variants) = header.get_mut("variants").and_then(Value::as_object_mut) {
        variants.values_mut().for_each(mend);
    }
}
