//! Payloads that look like a shop's orders.
//!
//! Compression is flattered by a run of one letter, and defeated by random bytes. Real JSON lies
//! between: its field names repeat, while its ids, amounts and times do not.

use std::fmt::Write;
use std::iter::repeat_with;

use fastrand::Rng;

const PRODUCTS: [&str; 8] = [
    "Linen shirt",
    "Walnut desk lamp",
    "Trail running shoes",
    "Cast iron pan",
    "Wool blanket",
    "Espresso beans, 1 kg",
    "Notebook, dotted",
    "Bicycle light set",
];
const PLACES: [(&str, &str); 5] =
    [("Lisbon", "PT"), ("Osaka", "JP"), ("Austin", "US"), ("Leipzig", "DE"), ("Nairobi", "KE")];

/// The fields of an order, with the closing brace, in exactly so many bytes.
pub fn fields(bytes: usize, random: &mut Rng) -> String {
    let (city, country) = PLACES[random.usize(..PLACES.len())];
    let (order, customer, user) = (id(random), id(random), random.u32(..));
    let mut text = format!(
        r#""id":"ord_{order}","status":"paid","currency":"eur","total":{},"customer":{{"id":"cus_{customer}","email":"user{user}@example.com","address":{{"city":"{city}","country":"{country}","postal_code":"{}"}}}},"items":["#,
        random.u32(500..900_000),
        random.u32(10_000..99_999),
    );
    let end = r#"],"note":""}"#;
    let mut separator = "";
    loop {
        let item = item(random);
        if text.len() + separator.len() + item.len() + end.len() > bytes {
            break;
        }
        text.extend([separator, &item]);
        separator = ",";
    }
    let room = bytes.saturating_sub(text.len() + end.len());
    let note: String =
        "Please leave the parcel with a neighbour. ".chars().cycle().take(room).collect();
    write!(text, r#"],"note":"{note}"}}"#).expect("a String takes any text");
    text
}

fn item(random: &mut Rng) -> String {
    format!(
        r#"{{"id":"li_{}","sku":"SKU-{}","name":"{}","quantity":{},"unit_amount":{},"tax_rate":0.19,"discounted":{},"created_at":"2026-03-{:02}T{:02}:{:02}:{:02}Z"}}"#,
        id(random),
        random.u32(10_000..99_999),
        PRODUCTS[random.usize(..PRODUCTS.len())],
        random.u8(1..6),
        random.u32(199..25_000),
        random.bool(),
        random.u8(1..29),
        random.u8(..24),
        random.u8(..60),
        random.u8(..60),
    )
}

fn id(random: &mut Rng) -> String {
    repeat_with(|| random.alphanumeric()).take(24).collect()
}
