//! `q` on the lists of tenants, endpoints and sources.

use super::*;

fn found(api: &Api, list: &str, words: &str, field: &str) -> Vec<String> {
    column(&api.list(&format!("{list}?limit=1&q={}", encoded(words))), field)
}

#[test]
fn tenants_and_sources_are_found_by_any_part_of_their_present_name_in_any_case() {
    let server = Server::dev();
    for (id, name) in [("acme", "Émile & Co"), ("beta", "100% Acme"), ("gamma", "a_b\\c")] {
        server.post("/tenants", json!({"id": id, "name": name})).expect(201);
        server.post("/sources", json!({"name": name, "secret": "secret"})).expect(201);
    }
    for list in ["/tenants", "/sources"] {
        for (words, name) in
            [("éMILE", "Émile & Co"), ("%", "100% Acme"), ("a_b", "a_b\\c"), ("\\", "a_b\\c")]
        {
            assert_eq!(found(&server, list, words, "name"), [name], "{list} {words}");
        }
    }
    assert_eq!(found(&server, "/tenants", " ACM ", "id"), ["acme", "beta"]);

    for (list, id) in [("/tenants", "acme"), ("/sources", "1")] {
        server.patch(&format!("{list}/{id}"), json!({"name": "Renamed"})).expect(200);
        assert_eq!(found(&server, list, "renam", "id"), [id]);
        assert!(found(&server, list, "émile", "id").is_empty());
    }
}

#[test]
fn endpoints_are_found_by_id_description_or_host_but_never_by_what_is_hidden() {
    let server = Server::dev();
    let acme = server.new_tenant("acme");
    let url = "http://ann:hush@127.0.0.2:9/hush?key=hush";
    acme.endpoint(url, json!({"id": "billing", "secret": "hush", "headers": {"X-Key": "hush"}}));
    acme.endpoint(URL, json!({"id": "crm", "description": "For Billing's team"}));
    server.endpoint(URL, json!({"id": "billing-of-another"}));
    let ids = |words| found(&acme, "/endpoints", words, "id");
    assert_eq!(ids("BILL"), ["billing", "crm"]);
    assert_eq!(ids("0.0.2"), ["billing"]);
    assert!(ids("hush").is_empty() && ids("ann").is_empty());

    acme.patch("/endpoints/billing", json!({"url": URL})).expect(200);
    assert!(ids("0.0.2").is_empty());
}
