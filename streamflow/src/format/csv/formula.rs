//! Keeps a spreadsheet from running text as a formula, by putting a `'` in front.
//!
//! Text that already looks guarded gets one more, so that removing one is always right.

/// Whether `text` is written with a `'` in front. A signed number is harmless.
#[inline]
pub(super) fn needs_guard(text: &[u8]) -> bool {
    !text.first().is_none_or(u8::is_ascii_alphanumeric) && could_run(text)
}

fn could_run(text: &[u8]) -> bool {
    let text = &text[text.iter().take_while(|&&byte| byte == b'\'').count()..];
    // Some spreadsheets trim a cell first, and some take the full-width ＋, －, ＝ and ＠ for the plain ones.
    matches!(text, [b'\t' | b'\r' | b'\n', ..])
        || match text.trim_ascii_start() {
            [b'=' | b'@', ..] | [0xEF, 0xBC, 0x8B | 0x8D | 0x9D | 0xA0, ..] => true,
            [b'+' | b'-', rest @ ..] => !rest.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.'),
            _ => false,
        }
}

#[inline]
pub(super) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text.as_bytes())).unwrap_or(cell)
}
