//! Data in the form in which a page carries it.

use serde::Serialize;

/// JSON without a `<`, the only character with which text could leave a `script` element.
pub(crate) fn to_json(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("the keys of maps are numbers").replace('<', "\\u003c")
}
