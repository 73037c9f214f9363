//! Which of LLVM's targets are modelled.

/// Why code for `triple` cannot be allocated, if it cannot: the end of a sentence about it.
pub fn refusal(triple: &str) -> Option<&'static str> {
    if triple.contains("windows") || triple.contains("mingw") {
        Some("is not supported: Windows has conventions of its own")
    } else if !matches!(triple.split('-').next(), Some("aarch64" | "arm64" | "arm64e")) {
        Some("is not little-endian AArch64")
    } else {
        None
    }
}
