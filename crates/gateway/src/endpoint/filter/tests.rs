use super::*;

const FORM: &str = "application/x-www-form-urlencoded";

#[track_caller]
fn assert_verdicts(data: &Document, cases: &[(&str, bool)]) {
    for (text, expected) in cases {
        let conditions = serde_json::from_str(text).unwrap();
        check(&conditions).unwrap();
        assert_eq!(Filter::new(&conditions).accepts(data), *expected, "{text}");
    }
}

#[test]
fn each_operator_tests_what_it_names() {
    let data = br#"{"currency":"eur","amount":100.0,"id":7615917337495251231,"to":{"country":"DE"},"note":null,"zip":"100"}"#;
    assert_verdicts(
        &Document::new(data),
        &[
            (r#"{"currency":"eur","amount":{"$gte":100}}"#, true),
            (r#"{"currency":"eur","amount":{"$gt":100}}"#, false),
            (r#"{"amount":100}"#, true),
            (r#"{"amount":{"$gt":99,"$lt":101,"$lte":100}}"#, true),
            (r#"{"amount":{"$lt":"200"}}"#, false),
            (r#"{"zip":100}"#, false),
            (r#"{"id":7615917337495251230}"#, false),
            (r#"{"id":{"$gt":7615917337495251230}}"#, true),
            (r#"{"to":{"country":{"$in":["FR","DE"]}}}"#, true),
            (r#"{"to":{"$in":[{"country":"DE"}]}}"#, true),
            (r#"{"to":{"country":{"$ne":"DE"}}}"#, false),
            (r#"{"missing":{"$ne":1}}"#, true),
            (r#"{"note":{"$exists":true},"missing":{"deep":{"$exists":false}}}"#, true),
            (r#"{"note":null}"#, true),
            (r#"{"missing":null}"#, false),
            (r#"{"currency":{"code":"eur"}}"#, false),
        ],
    );
}

#[test]
fn a_dotted_key_is_a_path_unless_a_field_has_that_very_name() {
    let data = br#"{"customer":{"plan":"team"},"a.b":1,"a":{"b":2,"c.d":3},"x[y]":4,"n":{"0":5}}"#;
    assert_verdicts(
        &Document::new(data),
        &[
            (r#"{"customer.plan":"team"}"#, true),
            (r#"{"customer.plan":{"$ne":"team"}}"#, false),
            (r#"{"customer.plan":{"$exists":false}}"#, false),
            (r#"{"a.b":1}"#, true),
            (r#"{"a.b":2}"#, false),
            (r#"{"a.c.d":3}"#, true),
            (r#"{"x[y]":4}"#, true),
            (r#"{"n.0":5}"#, true),
        ],
    );
}

#[test]
fn a_condition_inside_an_array_holds_if_some_element_meets_it() {
    let data = br#"{"entry":[{"changes":[{"value":{"statuses":[]}}]},{"changes":[{"value":{"messages":[{"type":"text"}]}}]}],
        "items":[{"sku":"a","price":1},{"sku":"b","price":20}],"tags":["x","y"],"none":[]}"#;
    assert_verdicts(
        &Document::new(data),
        &[
            (r#"{"entry.changes.value.messages":{"$exists":true}}"#, true),
            (r#"{"entry[].changes[].value.messages.type":"text"}"#, true),
            (r#"{"entry":{"changes":{"value":{"messages":{"$exists":false}}}}}"#, false),
            (r#"{"entry.changes.value.errors":{"$exists":false}}"#, true),
            (r#"{"entry.0.changes.value.messages":{"$exists":true}}"#, false),
            (r#"{"entry[1].changes.*.value.messages":{"$exists":true}}"#, true),
            (r#"{"items":{"1":{"sku":"b"}}}"#, true),
            (r#"{"items.2":{"$exists":true}}"#, false),
            (r#"{"items.sku":{"$ne":"a"}}"#, false),
            (r#"{"items":{"sku":{"$ne":"c"}}}"#, true),
            (r#"{"items.0.sku":{"$ne":"b"}}"#, true),
            (r#"{"items.price":{"$gt":5,"$lt":10}}"#, false),
            (r#"{"items":{"sku":"a","price":20}}"#, false),
            (r#"{"items.sku":"a","items.price":20}"#, true),
            (r#"{"tags":"y"}"#, true),
            (r#"{"tags":{"$in":["z","x"]}}"#, true),
            (r#"{"tags":{"$ne":"y"}}"#, false),
            (r#"{"tags":["x","y"]}"#, true),
            (r#"{"tags":["x"]}"#, false),
            (r#"{"none":{"$exists":true,"$ne":null}}"#, true),
            (r#"{"none":{"$ne":[]}}"#, false),
        ],
    );
    assert_verdicts(&Document::new(br#" [{"a":1},{"a":2}]"#), &[(r#"{"a":2,"0.a":1}"#, true)]);
}

#[test]
fn a_negation_beside_a_positive_condition_is_about_the_same_element() {
    let data =
        br#"{"items":[{"sku":"a","status":"ok"},{"sku":"b","status":"cancelled","gift":1}]}"#;
    assert_verdicts(
        &Document::new(data),
        &[
            (r#"{"items":{"sku":"a","status":{"$ne":"cancelled"}}}"#, true),
            (r#"{"items":{"sku":"b","status":{"$ne":"cancelled"}}}"#, false),
            (r#"{"items":{"sku":"a","gift":{"$exists":false}},"items.gift":1}"#, true),
            (r#"{"items":{"sku":"b","gift":{"$exists":false}}}"#, false),
            (r#"{"items":{"status":{"$ne":"cancelled"}}}"#, false),
            (r#"{"items":{"$exists":true,"status":{"$ne":"cancelled"}}}"#, false),
            (r#"{"items.sku":"a","items.status":{"$ne":"cancelled"}}"#, false),
            (r#"{"item":{"$exists":false},"items.gift":{"$in":[1,9],"$lt":5}}"#, true),
        ],
    );
}

#[test]
fn a_forms_text_is_compared_as_the_kind_that_the_filter_gives() {
    let form =
        b"NumMedia=0&Price=150.50&Zip=00501&ok=True&to=a&to=b&data%5Bemail%5D=a%40b.c&word=nan";
    assert_verdicts(
        &Document::of_type(FORM, form),
        &[
            (r#"{"NumMedia":0}"#, true),
            (r#"{"NumMedia":"0"}"#, true),
            (r#"{"NumMedia":{"$ne":0}}"#, false),
            (r#"{"Price":{"$gte":100,"$lt":1000}}"#, true),
            (r#"{"Zip":{"$in":[501]}}"#, true),
            (r#"{"ok":true}"#, true),
            (r#"{"to":"b"}"#, true),
            (r#"{"data[email]":"a@b.c","data.email":"a@b.c"}"#, true),
            (r#"{"word":{"$gte":0}}"#, false),
        ],
    );
}

#[test]
fn json_is_found_in_a_payload_field_and_after_a_byte_order_mark() {
    let cases = [(r#"{"ref":"main","n":1}"#, true), (r#"{"ref":{"$ne":"main"}}"#, false)];
    let form = Document::of_type(FORM, b"payload=%7B%22ref%22%3A%22main%22%2C%22n%22%3A1%7D");
    assert_verdicts(&form, &cases);
    assert_verdicts(&form, &[(r#"{"payload.ref":"main"}"#, true)]);
    assert_verdicts(
        &Document::of_type(FORM, "\u{feff}{\"ref\":\"main\",\"n\":1}".as_bytes()),
        &cases,
    );
}

#[test]
fn very_deep_or_wide_data_is_matched_all_the_same() {
    let deep = format!(r#"{{"deep":{}{},"kind":"a"}}"#, "[".repeat(5000), "]".repeat(5000));
    let cases = [(r#"{"kind":"a"}"#, true), (r#"{"deep.x":1}"#, false)];
    assert_verdicts(&Document::new(deep.as_bytes()), &cases);

    let fields: String = (0..3000).map(|n| format!(r#""f{n}":{n},"#)).collect();
    let wide = format!(r#"{{{fields}"kind":"a"}}"#);
    assert_verdicts(
        &Document::new(wide.as_bytes()),
        &[
            (r#"{"kind":"a","f2999":2999}"#, true),
            (r#"{"kind":"b"}"#, false),
            (r#"{"f3000":{"$exists":true}}"#, false),
        ],
    );
}

#[test]
fn an_array_or_object_is_compared_whole_however_it_is_written() {
    let data = br#"{"a": [ 1, {"b" : "x,[y\u002c"} ], "\u0063": {}}"#;
    let cases =
        [(r#"{"a":[1,{"b":"x,[y,"}],"c":{"$in":[null,{}]}}"#, true), (r#"{"a":[1]}"#, false)];
    assert_verdicts(&Document::new(data), &cases);
}

#[test]
fn a_filter_that_can_never_take_effect_is_refused_at_its_place() {
    let long_path = format!(r#"{{"{}a":1}}"#, "a.".repeat(200));
    for (text, place) in [
        (r#"{"to":{"age":{"$over":3}}}"#, "filter.to.age.$over"),
        (r#"{"a":{"$in":[]}}"#, "filter.a.$in"),
        (r#"{"a":{"$ne":{"$in":[1]}}}"#, "filter.a.$ne"),
        (r#"{"a":{}}"#, "filter.a"),
        (r#"{"a.$gt":1}"#, "filter.a.$gt"),
        (r#"{"a":[{"b":{"$gt":1}}]}"#, "filter.a"),
        (r#"{"a":{"$gt":10,"$lt":5}}"#, "filter.a"),
        (r#"{"a":{"$gt":5,"$lte":5}}"#, "filter.a"),
        (r#"{"a":{"$exists":false,"$gt":5}}"#, "filter.a"),
        (r#"{"a":{"$in":[1],"$ne":1}}"#, "filter.a"),
        (r#"{"n":{"$in":[1,2],"$gt":5}}"#, "filter.n"),
        (r#"{"n":{"$in":[1,7],"$gt":5,"$ne":7}}"#, "filter.n"),
        (r#"{"a":{"$exists":false},"a.b":2}"#, "filter"),
        (r#"{"x":{"a.b":{"$exists":false},"a":{"b":{"$gt":1}}}}"#, "filter.x"),
        (&long_path, "filter.a.a.a"),
    ] {
        let field = check(&serde_json::from_str(text).unwrap()).unwrap_err().field.unwrap();
        assert!(
            field == place || (text == long_path && field.starts_with(place)),
            "{text}: {field}"
        );
    }
}
