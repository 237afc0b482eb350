//! Twilio signs the URL followed by the sorted form fields. For any other body it adds a hash to
//! the URL's query and signs the URL alone.

use std::collections::HashMap;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    Rejection, Request, form,
    key::{Algorithm, Message, Proof},
    location,
    signature::Signature,
    verdict::sha256_hex,
};

pub(crate) const SIGNATURE: &str = "X-Twilio-Signature";
pub(crate) const BODY_HASH: &str = "bodySHA256";

/// What Node's `querystring` escapes.
const NODE_ESCAPES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub(crate) fn proof<'a>(request: &Request<'a>) -> Result<Proof<'a>, Rejection> {
    let sha256 = location::entries(request, "X-Twilio-Webhooks-Signature-Settings", Some(','))
        .any(|setting| setting.eq_ignore_ascii_case("algorithm=HMAC_SHA256"));
    let algorithm = if sha256 { Algorithm::HmacSha256 } else { Algorithm::HmacSha1 };
    let signatures = Signature::new(SIGNATURE, "").base64().algorithm(algorithm).given(request)?;
    let urls = spellings(request.url).into_iter().map(|url| vec![url.into_bytes().into()]);
    Ok(Proof { signatures, messages: urls.collect(), ending: signed_fields(request)?, token: None })
}

/// The URLs that Twilio's own SDK tries, since its products differ in what they sign: with and
/// without the port, and with the query as it came, as a browser writes it, or escaped anew.
fn spellings(url: &str) -> Vec<String> {
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let mut queries = vec![query.to_owned(), query.replace('\'', "%27"), escaped_anew(query)];
    queries.dedup();
    let addresses = [address.to_owned()].into_iter().chain(with_other_port(address));
    addresses.flat_map(|address| queries.iter().map(move |query| address.clone() + query)).collect()
}

fn with_other_port(address: &str) -> Option<String> {
    let (scheme, rest) = address.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let other = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host.to_owned(),
        _ if scheme == "http" => format!("{authority}:80"),
        _ => format!("{authority}:443"),
    };
    Some(format!("{scheme}://{other}{path}"))
}

/// As Node's `querystring` writes it, which also brings the values of a repeated name together.
fn escaped_anew(query: &str) -> String {
    let Some(query) = query.strip_prefix('?') else { return String::new() };
    let (mut first_places, mut fields) = (HashMap::new(), Vec::new());
    for (place, (name, value)) in form_urlencoded::parse(query.as_bytes()).enumerate() {
        let field = [&name, &value].map(|text| utf8_percent_encode(text, NODE_ESCAPES).to_string());
        fields.push((*first_places.entry(name).or_insert(place), field.join("=")));
    }
    fields.sort_by_key(|(place, _)| *place);
    format!("?{}", Vec::from_iter(fields.into_iter().map(|(_, field)| field)).join("&"))
}

pub(crate) fn signed_fields<'a>(request: &Request<'a>) -> Result<Message<'a>, Rejection> {
    // Checked whatever the content type, or the signature would pass with the body removed.
    if let Some(hash) = form::field(request.query(), BODY_HASH) {
        if !hash.eq_ignore_ascii_case(sha256_hex(request.body).as_bytes()) {
            let reason = "the body does not have the hash that bodySHA256 gives in the URL";
            return Err(Rejection::unauthorized("body_hash_mismatch", reason));
        }
        return Ok(Vec::new());
    }
    if !request.body.is_empty() && (request.method == Method::GET || !request.is_form()) {
        let reason = "the body is not a posted form and the URL has no bodySHA256 to sign it";
        return Err(Rejection::unauthorized("body_not_signed", reason));
    }
    let mut fields: Vec<_> =
        form_urlencoded::parse(request.body).take(form::MAX_FORM_FIELDS + 1).collect();
    if fields.len() > form::MAX_FORM_FIELDS {
        let reason =
            format!("the form has more than the limit of {} fields", form::MAX_FORM_FIELDS);
        return Err(Rejection::unauthorized("too_many_fields", reason));
    }
    fields.sort_unstable();
    fields.dedup();
    Ok(fields.into_iter().flat_map(<[_; 2]>::from).map(form::into_bytes).collect())
}
