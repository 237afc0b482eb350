//! The pages with which single sign-on ends. They have no script, since they carry their own text.

use axum::response::Html;

pub enum Notice<'a> {
    /// It goes on to the console by itself.
    SignedIn,
    Refused(&'a str),
}

impl Notice<'_> {
    pub fn page(self) -> Html<String> {
        let (title, text, onward) = match self {
            Self::SignedIn => {
                ("Signed in", "", r#"<meta http-equiv="refresh" content="0; url=../../ui">"#)
            }
            Self::Refused(reason) => ("You are not signed in", reason, ""),
        };
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        Html(format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="../assets/icon.svg">
{onward}
<title>{title} · Hookgate</title>
<main>
<h1>{title}</h1>
<p>{text}</p>
<p><a href="../../ui">Go to the console</a></p>
</main>
</html>
"#
        ))
    }
}
