//! Every built-in provider, described over the shared parts.
//!
//! Where a provider may resend its first signature on a retry, the default window covers its whole
//! retry period: deduplication stops a replay, but nothing brings back a refused event.

use crate::{
    Provider, batch,
    clock::{Clock, TimeFormat},
    dialect::{
        discord, generic, github, linear, mailgun, mailgun_signature, nextpdf, slack, standard,
        twilio, twitch, zoom,
    },
    encoding::Encoding,
    key::{Algorithm, KeyFormat},
    location::{Location, body, header},
    scheme::{Auth, Scheme},
    signature::{
        Piece::{self, Body, Url, Value},
        Signature, text,
    },
};

const MINUTE: u32 = 60;
const HOUR: u32 = 60 * MINUTE;

/// The scheme of any provider but `custom`.
pub(crate) fn scheme(provider: Provider) -> Option<Scheme> {
    Some(match provider {
        Provider::Custom => return None,
        Provider::Generic => generic(),
        Provider::NextPdf => nextpdf(),
        Provider::Standard => standard(),
        Provider::Stripe => stripe(),
        Provider::GitHub => github(),
        Provider::GitLab => gitlab(),
        Provider::Shopify => shopify(),
        Provider::Slack => slack(),
        Provider::Twilio => twilio(),
        Provider::SendGrid => sendgrid(),
        Provider::Paddle => paddle(),
        Provider::Discord => discord(),
        Provider::Meta => meta(),
        Provider::Zoom => zoom(),
        Provider::Linear => linear(),
        Provider::Square => square(),
        Provider::Mailgun => mailgun(),
        Provider::Twitch => twitch(),
    })
}

fn time(clock: &Clock) -> Piece {
    Value(clock.at.clone())
}

fn entry(header: &'static str, separator: char, prefix: &'static str) -> Location {
    Location::Entry { header: header.into(), separator, prefix: prefix.into() }
}

fn generic() -> Scheme {
    Scheme::signed(Signature::new("X-Webhook-Signature", "sha256="))
        .id([body("event_id")])
        .event_type([body("event_type")])
        .read(generic::read)
}

fn nextpdf() -> Scheme {
    // Its aggressive policy waits 1,022 s in all, and the attempts themselves take time too.
    let clock = Clock::new([header("X-NextPDF-Timestamp")], 30 * MINUTE);
    let signature = Signature::new("X-NextPDF-Signature", "sha256=");
    Scheme::signed(signature.over([time(&clock), text("."), Body]))
        .clock(clock)
        .id([header(nextpdf::DELIVERY_ID)])
        .event_type([header("X-NextPDF-Event"), body("event_type")])
        .read(nextpdf::read)
}

/// Standard Webhooks, with its signature wrapped as `auth`.
fn standard_with(auth: fn(Signature) -> Auth) -> Scheme {
    let id = vec![header("webhook-id"), header("svix-id")];
    let clock = Clock::new([header("webhook-timestamp"), header("svix-timestamp")], 5 * MINUTE);
    let mut signature = Signature::new("webhook-signature", "v1,")
        .or_header("svix-signature")
        .list(' ')
        .base64()
        .over([Value(id.clone()), text("."), time(&clock), text("."), Body]);
    signature.prefixes.push(("v1a,".into(), Algorithm::Ed25519));
    Scheme::new(auth(signature)).clock(clock).id(id)
}

fn standard() -> Scheme {
    standard_with(Auth::Signature)
        .key(KeyFormat::Standard)
        .event_type([body("type")])
        .read(standard::read)
}

fn stripe() -> Scheme {
    let clock = Clock::new([entry("Stripe-Signature", ',', "t=")], 5 * MINUTE);
    let signature = Signature::new("Stripe-Signature", "v1=").list(',');
    Scheme::signed(signature.over([time(&clock), text("."), Body]))
        .clock(Clock { accepts_future: true, ..clock })
        .id([body("id")])
        .event_type([body("type")])
}

fn github() -> Scheme {
    Scheme::signed(Signature::new("X-Hub-Signature-256", "sha256="))
        .id([header("X-GitHub-Delivery")])
        .event_type([header("X-GitHub-Event")])
        .forward(&[
            "X-GitHub-Hook-ID",
            "X-GitHub-Hook-Installation-Target-ID",
            "X-GitHub-Hook-Installation-Target-Type",
            "X-GitHub-Enterprise-Host",
            "X-GitHub-Enterprise-Version",
        ])
        .read(github::read)
}

fn gitlab() -> Scheme {
    let mut scheme = standard_with(Auth::GitLab)
        .key(KeyFormat::GitLab)
        .event_type([header("X-Gitlab-Event"), body("object_kind")])
        .keep_equal_bodies()
        .forward(&["X-Gitlab-Event-UUID", "X-Gitlab-Webhook-UUID", "X-Gitlab-Instance"]);
    scheme.id.push(header("Idempotency-Key"));
    scheme
}

fn shopify() -> Scheme {
    let signature = Signature::new("X-Shopify-Hmac-Sha256", "").or_header("Shopify-Hmac-Sha256");
    Scheme::signed(signature.base64())
        .id([header("X-Shopify-Webhook-Id"), header("Shopify-Webhook-Id")])
        .event_type([header("X-Shopify-Topic"), header("Shopify-Topic")])
        .forward(&[
            "X-Shopify-Shop-Domain",
            "X-Shopify-API-Version",
            "X-Shopify-Event-Id",
            "X-Shopify-Triggered-At",
            "X-Shopify-Name",
            "X-Shopify-Test",
            "Shopify-Shop-Domain",
            "Shopify-API-Version",
            "Shopify-Event-Id",
            "Shopify-Triggered-At",
            "Shopify-Action",
        ])
}

/// Slack's scheme, which Zoom shares.
fn v0(signature: &'static str, clock: Clock) -> Scheme {
    let covers = [text("v0:"), time(&clock), text(":"), Body];
    Scheme::signed(Signature::new(signature, "v0=").over(covers)).clock(clock)
}

fn slack() -> Scheme {
    v0("X-Slack-Signature", Clock::new([header("X-Slack-Request-Timestamp")], 5 * MINUTE))
        .id([body("event_id")])
        .event_type([body("event.type"), body("type")])
        .forward(&["X-Slack-Retry-Num", "X-Slack-Retry-Reason"])
        .read(slack::read)
}

fn twilio() -> Scheme {
    Scheme::new(Auth::Twilio)
        .key(KeyFormat::Text(&[Algorithm::HmacSha1, Algorithm::HmacSha256]))
        .id([header(twilio::IDEMPOTENCY_TOKEN)])
        .event_type(twilio::TYPE_FIELDS.map(|name| Location::Form(name.into())))
        .read(twilio::read)
}

fn sendgrid() -> Scheme {
    let clock = Clock::new([header("X-Twilio-Email-Event-Webhook-Timestamp")], 48 * HOUR);
    let signature = Signature::new("X-Twilio-Email-Event-Webhook-Signature", "").base64();
    Scheme::signed(signature.algorithm(Algorithm::EcdsaP256Sha256).over([time(&clock), Body]))
        .key(KeyFormat::Single(Algorithm::EcdsaP256Sha256, Some(Encoding::Base64)))
        .clock(clock)
        .id([body("sg_event_id")])
        .event_type([body("event")])
        .batch(batch::WHOLE_BODY)
}

fn paddle() -> Scheme {
    // Paddle's own five seconds leave no room for a drifting clock.
    let clock = Clock::new([entry("Paddle-Signature", ';', "ts=")], 5 * MINUTE);
    let signature = Signature::new("Paddle-Signature", "h1=").list(';');
    Scheme::signed(signature.over([time(&clock), text(":"), Body]))
        .clock(clock)
        .id([body("event_id")])
        .event_type([body("event_type")])
}

fn discord() -> Scheme {
    let clock = Clock::new([header("X-Signature-Timestamp")], 15 * MINUTE);
    let signature = Signature::new("X-Signature-Ed25519", "").algorithm(Algorithm::Ed25519);
    Scheme::signed(signature.over([time(&clock), Body]))
        .key(KeyFormat::Single(Algorithm::Ed25519, Some(Encoding::Hex)))
        .clock(clock)
        .id([body("id")])
        .event_type([body("event.type"), body("type")])
        .read(discord::read)
}

fn meta() -> Scheme {
    Scheme::signed(Signature::new("X-Hub-Signature-256", "sha256=")).event_type([body("object")])
}

fn zoom() -> Scheme {
    v0("x-zm-signature", Clock::new([header("x-zm-request-timestamp")], 2 * HOUR))
        .event_type([body("event")])
        .forward(&["x-zm-request-id", "x-zm-trackingid"])
        .read(zoom::read)
}

fn linear() -> Scheme {
    let clock = Clock::new([linear::TIMESTAMP], 8 * HOUR);
    Scheme::signed(Signature::new("Linear-Signature", ""))
        .clock(Clock { format: TimeFormat::Milliseconds, ..clock })
        .id([header("Linear-Delivery")])
        .event_type([body("type"), header("Linear-Event")])
        .read(linear::read)
}

fn square() -> Scheme {
    Scheme::signed(Signature::new("x-square-hmacsha256-signature", "").base64().over([Url, Body]))
        .id([body("event_id")])
        .event_type([body("type")])
        .forward(&["Square-Environment", "Square-Retry-Number", "Square-Retry-Reason"])
}

fn mailgun() -> Scheme {
    Scheme::new(Auth::Mailgun)
        .clock(Clock::new(mailgun_signature::TIMESTAMP, 9 * HOUR))
        .id([body("event-data.id")])
        .event_type([body("event-data.event"), Location::Form("event".into())])
        .read(mailgun::read)
}

fn twitch() -> Scheme {
    let id = header("Twitch-Eventsub-Message-Id");
    let clock = Clock::new([header("Twitch-Eventsub-Message-Timestamp")], 10 * MINUTE);
    let signature = Signature::new("Twitch-Eventsub-Message-Signature", "sha256=");
    Scheme::signed(signature.over([Value(vec![id.clone()]), time(&clock), Body]))
        .clock(Clock { format: TimeFormat::Rfc3339, ..clock })
        .id([id])
        .event_type([body("subscription.type"), header("Twitch-Eventsub-Subscription-Type")])
        .forward(&[
            twitch::MESSAGE_TYPE,
            "Twitch-Eventsub-Message-Retry",
            "Twitch-Eventsub-Subscription-Version",
        ])
        .read(twitch::read)
}
