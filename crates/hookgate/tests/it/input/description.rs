//! The OpenAPI document is kept in the manual, so that a change to the interface shows in a diff.

use std::fs;

use super::*;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");

#[test]
fn the_openapi_document_matches_its_golden_file() {
    let served = Install::sqlite().start(&[]).get("/openapi.json").expect(200);
    let served = serde_json::to_string_pretty(&served).unwrap() + "\n";
    if std::env::var_os("HOOKGATE_UPDATE_DOCS").is_some() {
        fs::write(GOLDEN, &served).unwrap();
    }
    let is_current = fs::read_to_string(GOLDEN).unwrap().lines().eq(served.lines());
    assert!(is_current, "docs/openapi.json is stale: run this test with HOOKGATE_UPDATE_DOCS=1");
}
