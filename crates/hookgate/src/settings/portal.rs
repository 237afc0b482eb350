//! How the portal looks, and where it may be shown.

use std::path::Path;

use bytes::Bytes;
use clap::Args;
use url::Url;

const LOGO_BYTES: usize = 1 << 20;
const LOGO_TYPES: [(&str, &str); 6] = [
    ("svg", "image/svg+xml"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
];

#[derive(Args, Clone)]
#[command(next_help_heading = "Portal")]
pub struct PortalArgs {
    /// An origin that may show the portal in a frame; repeat it, or separate with commas
    #[arg(long, env = "HOOKGATE_PORTAL_FRAME_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = super::origin)]
    pub portal_frame_origin: Vec<String>,
    /// Your product's name, which the portal shows in place of Hookgate's
    #[arg(long, env = "HOOKGATE_PORTAL_NAME", value_name = "NAME")]
    pub portal_name: Option<String>,
    /// Your logo: an SVG, PNG, JPEG, GIF or WebP file of up to 1 MiB, or its URL
    #[arg(long, env = "HOOKGATE_PORTAL_LOGO", value_name = "FILE", value_parser = logo)]
    pub portal_logo: Option<Logo>,
    /// The colour of the portal's buttons and links, such as #0a7d55
    #[arg(long, env = "HOOKGATE_PORTAL_COLOR", value_name = "COLOR", value_parser = color)]
    pub portal_color: Option<String>,
    /// Let the portal's users write transformations, which run on this server
    #[arg(long, env = "HOOKGATE_PORTAL_TRANSFORMS", value_parser = clap::builder::BoolishValueParser::new())]
    pub portal_transforms: bool,
}

#[derive(Clone)]
pub enum Logo {
    File { content_type: &'static str, bytes: Bytes },
    Elsewhere(Url),
}

fn logo(text: &str) -> Result<Logo, String> {
    if let Some(url) =
        Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    {
        return Ok(Logo::Elsewhere(url));
    }
    let extension = Path::new(text).extension().unwrap_or_default();
    let (_, content_type) = (LOGO_TYPES.into_iter())
        .find(|(known, _)| extension.eq_ignore_ascii_case(known))
        .ok_or("must be a URL, or a file that ends in .svg, .png, .jpg, .gif or .webp")?;
    let bytes = std::fs::read(text).map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() > LOGO_BYTES {
        return Err("must be at most 1 MiB".into());
    }
    Ok(Logo::File { content_type, bytes: bytes.into() })
}

/// The `#` is optional, since a shell takes it for the start of a comment.
fn color(text: &str) -> Result<String, String> {
    let digits = text.trim().trim_start_matches('#').to_ascii_lowercase();
    match digits.len() {
        3 | 6 if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => None,
        3 => Some(digits.chars().flat_map(|digit| [digit; 2]).collect()),
        6 => Some(digits),
        _ => None,
    }
    .map(|digits: String| format!("#{digits}"))
    .ok_or("must be three or six hex digits, such as #0a7d55".into())
}
