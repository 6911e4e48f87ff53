//! Keeps a spreadsheet from running text as a formula, by putting a `'` in front.
//!
//! Text that already looks guarded gets one more, so that removing one is always right.

/// Whether `text` is written with a `'` in front. A signed number is harmless.
#[inline]
pub(super) fn needs_guard(text: &[u8]) -> bool {
    match &text[text.iter().take_while(|&&byte| byte == b'\'').count()..] {
        [b'=' | b'@' | b'\t' | b'\r', ..] => true,
        [b'+' | b'-', rest @ ..] => !rest.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.'),
        _ => false,
    }
}

#[inline]
pub(super) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text.as_bytes())).unwrap_or(cell)
}
