//! A path as it may be shown in a log or a span.

/// A source's token follows `receive`, but a mistyped route can put it anywhere, so every segment
/// that is long enough to hold one is left out too. The query, which can hold a provider's token, is
/// never shown.
pub fn without_tokens(path: &str) -> String {
    const LONGEST_SEGMENT: usize = 20;
    const MOST_SEGMENTS: usize = 8;
    let mut follows_receive = false;
    let shown = path.splitn(MOST_SEGMENTS, '/').map(|segment| {
        let is_hidden = follows_receive || segment.len() > LONGEST_SEGMENT;
        follows_receive |= segment.eq_ignore_ascii_case("receive");
        if is_hidden && !segment.is_empty() { "***" } else { segment }
    });
    shown.collect::<Vec<_>>().join("/")
}
