//! Numbers of up to 16 bytes.

/// A mask of the low 1 to 16 `bytes`.
pub(crate) fn low_bytes(bytes: u8) -> u128 {
    u128::MAX >> (128 - 8 * u32::from(bytes))
}

/// The number in up to 16 little-endian bytes.
#[inline]
pub(crate) fn from_le_bytes(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}
