//! The scripts, styles and images in `ui/`.

use axum::{
    extract::Path,
    http::{StatusCode, header},
    response::IntoResponse,
};
use include_dir::{Dir, include_dir};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/ui");

/// HTML is left out, or the console's page could be had under the portal's framing policy.
const TYPES: [(&str, &str); 3] = [
    (".js", "text/javascript; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

pub async fn serve(Path(path): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let known = TYPES.into_iter().find(|(extension, _)| path.ends_with(extension));
    let ((_, content_type), file) =
        known.zip(FILES.get_file(&path)).ok_or(StatusCode::NOT_FOUND)?;
    Ok(([(header::CONTENT_TYPE, content_type)], file.contents()))
}
