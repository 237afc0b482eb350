//! The operator's name, logo and colour, which need no key.

use super::*;

#[test]
fn there_is_no_brand_unless_one_is_given() {
    let visitor = Server::dev();
    let brand = visitor.with_key("").get("/portal/api/brand").expect(200);
    assert_eq!(brand, json!({"name": null, "color": null, "has_logo": false}));
    visitor.get("/portal/logo").expect(404);
}

#[test]
fn the_brand_is_served_and_a_logo_cannot_run_a_script() {
    let (install, logo) = (Install::new(), "<svg><script>alert(1)</script></svg>");
    std::fs::write(install.path("logo.SVG"), logo).unwrap();
    let flags = ["--portal-name", "Zoë <b>", "--portal-logo", "logo.SVG", "--portal-color", "0A7"];
    let server = install.start(&flags);
    let visitor = server.with_key("");
    let brand = visitor.get("/portal/api/brand").expect(200);
    assert_eq!(brand, json!({"name": "Zoë <b>", "color": "#00aa77", "has_logo": true}));
    let served = visitor.get("/portal/logo");
    assert_eq!((&*served.text(), served.header("content-type")), (logo, Some("image/svg+xml")));
    let policy = served.header("content-security-policy").unwrap();
    assert!(policy.contains("default-src 'none'") && !policy.contains("script-src 'unsafe"));
}

#[test]
fn a_bad_logo_or_colour_is_named_at_the_start() {
    let install = Install::sqlite();
    for flags in [
        ["--portal-logo", "missing.png"],
        ["--portal-logo", "logo.html"],
        ["--portal-color", "red;x"],
        ["--portal-color", "éé"],
    ] {
        assert!(install.refusal(&flags).contains(flags[0]), "{flags:?}");
    }
}
