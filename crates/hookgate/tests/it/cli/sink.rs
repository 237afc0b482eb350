use super::shell::{SECRET, Shell, assert_has};

#[test]
fn it_tells_good_signatures_from_bad_in_both_formats() {
    let shell = Shell::new();
    let (_server, sink) = (shell.serve(), shell.sink("--secret 'only for nextpdf!'"));
    let url = sink.url();
    for format in ["nextpdf", "standard"] {
        shell.ok(&format!("endpoints create {url}/true --format {format} --secret {SECRET}"));
        shell.ok(&format!("endpoints create {url}/false --format {format}"));
    }
    shell.ok("send invoice.paid");

    let mut seen: Vec<_> = (sink.objects(4).iter())
        .map(|it| {
            ["format", "path", "signature_valid", "http_status", "event_type"]
                .map(|f| it[f].to_string())
        })
        .map(|fields| fields.join(" ").replace('"', ""))
        .collect();
    seen.sort();
    let expected = [
        "nextpdf /false false 401 invoice.paid",
        "nextpdf /true true 200 invoice.paid",
        "standard /false false 401 invoice.paid",
        "standard /true true 200 invoice.paid",
    ];
    assert_eq!(seen, expected);
}

#[test]
fn it_fails_as_often_as_it_is_told_to() {
    let shell = Shell::new();
    let (_server, mut sink) = (shell.serve(), shell.sink("--fail 503 --times 1"));
    shell.ok(&format!("endpoints create {} --secret {SECRET}", sink.url()));
    shell.ok("send invoice.paid");

    let requests = sink.objects(2);
    assert_eq!([&requests[0]["http_status"], &requests[1]["http_status"]], [503, 200]);
    assert_eq!(requests[0]["delivery_id"], requests[1]["delivery_id"]);
    assert!(sink.signal("TERM").success());
}

#[test]
fn it_says_what_it_cannot_do() {
    let shell = Shell::new();
    let sink = shell.start("sink --listen 127.0.0.1:0");
    let url = sink.url();
    shell.ok(&format!("trigger --provider nextpdf --to {url} --secret s"));
    sink.after("signature not checked");
    assert_has(
        shell.fails(&format!("sink --listen {}", url.replace("http://", ""))),
        "cannot listen",
    );
    assert_has(shell.fails("sink --fail 200"), "300 to 599");
}
