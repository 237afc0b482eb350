//! Checks what a caller says of an endpoint, and applies it to the stored settings.
//!
//! Whatever could fail when a delivery is sent fails here instead, while the caller can mend it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use hookgate_webhook::{
    CustomScheme, Destination, EgressPolicy, belongs_to_connection, custom_header,
};
use serde_json::{Map, Value};

use super::{
    EndpointKind, Format, OAuth2, Retry, RetryOn, SecretRing, Settings, Tls, filter,
    mask::{HIDDEN, not_masked},
    pattern,
    settings::Sealed,
};
use crate::{
    Caller, Config, Error, ErrorKind, Limits, Metadata, Result, TransformInput,
    input::{at_most, check_rate, not_reset, required, within},
};

const DESCRIPTION_BYTES: usize = 4096;
const SECRET_BYTES: usize = 4096;

/// In a change, `None` leaves a field as it is, and `Some(None)` resets it to its default.
#[derive(Default)]
pub struct EndpointInput {
    pub id: Option<String>,
    pub tenant_id: Option<String>,
    pub source_id: Option<Option<i64>>,
    pub active: Option<Option<bool>>,
    pub url: Option<Option<String>>,
    pub secret: Option<Option<String>>,
    pub description: Option<Option<String>>,
    pub events: Option<Option<Vec<String>>>,
    pub format: Option<Option<Format>>,
    pub retry: Option<Option<Retry>>,
    pub retry_on: Option<Option<RetryOn>>,
    pub retry_statuses: Option<Option<Vec<u16>>>,
    pub timeout_seconds: Option<Option<f64>>,
    pub max_concurrency: Option<Option<u32>>,
    pub rate_limit: Option<Option<serde_json::Number>>,
    pub ordered: Option<Option<bool>>,
    pub paused: Option<Option<bool>>,
    pub headers: Option<Option<BTreeMap<String, String>>>,
    pub filter: Option<Option<Map<String, Value>>>,
    pub forward_query: Option<Option<bool>>,
    pub propagate_trace: Option<Option<bool>>,
    pub uid: Option<Option<String>>,
    pub envelope: Option<Option<bool>>,
    pub custom: Option<Option<CustomScheme>>,
    pub channels: Option<Option<Vec<String>>>,
    pub metadata: Option<Option<Metadata>>,
    pub kind: Option<EndpointKind>,
    pub transform: Option<TransformInput>,
    pub oauth2: Option<Option<OAuth2>>,
    pub tls: Option<Option<Tls>>,
    /// The values in `headers` may be read back.
    pub has_readable_headers: bool,
    /// Each name in `events` must be in the catalogue.
    pub has_only_known_events: bool,
}

impl EndpointInput {
    /// Comes before the transaction, so that an oversized field holds up no other write.
    pub(crate) fn check_sizes(&self, limits: &Limits) -> Result<()> {
        limits.endpoint_field("filter", &self.filter)?;
        limits.endpoint_field("events", &self.events)?;
        limits.endpoint_field("metadata", &self.metadata)?;
        if let Some(TransformInput { code, variables, .. }) = &self.transform {
            at_most(
                "transform",
                code.iter().flatten().next().map_or("", |code| code),
                limits.transform_bytes,
            )?;
            limits.endpoint_field("transform_variables", variables)?;
        }
        limits.endpoint_field("headers", &self.headers)?;
        limits.endpoint_field("retry_statuses", &self.retry_statuses)
    }

    /// Makes it reset what it leaves out, except for the secret, the uid and what the caller may not set.
    pub(crate) fn replace_all(&mut self, may_transform: bool) {
        if may_transform {
            self.transform.get_or_insert_default().replace_all();
        }
        let kind = *self.kind.get_or_insert(EndpointKind::Http);
        if kind == EndpointKind::Http {
            self.url.get_or_insert_default();
        }
        macro_rules! reset {
            ($($field:ident),*) => { $(self.$field.get_or_insert_default();)* };
        }
        reset!(source_id, description, events, format, retry, retry_on, retry_statuses);
        reset!(timeout_seconds, max_concurrency, rate_limit, ordered, paused, headers, filter);
        reset!(forward_query, propagate_trace, envelope, custom, channels, metadata, oauth2, tls);
        self.active = Some(self.active.flatten().or(Some(true)));
    }

    /// A worker asks for what it wants, so nothing that shapes a request would have any effect.
    fn check_suits_polling(&self) -> Result<()> {
        fn is_set<T>(field: &Option<Option<T>>) -> bool {
            matches!(field, Some(Some(_)))
        }
        let variables = self.transform.as_ref().and_then(|it| it.variables.as_ref());
        let fields = [
            ("url", is_set(&self.url)),
            ("secret", is_set(&self.secret)),
            ("headers", self.headers.iter().flatten().any(|headers| !headers.is_empty())),
            ("custom", is_set(&self.custom)),
            ("rate_limit", is_set(&self.rate_limit)),
            ("forward_query", self.forward_query == Some(Some(true))),
            ("transform", self.transform.as_ref().is_some_and(|it| is_set(&it.code))),
            ("transform_variables", variables.is_some_and(|variables| !variables.is_empty())),
            ("oauth2", is_set(&self.oauth2)),
            ("tls", is_set(&self.tls)),
        ];
        match fields.into_iter().find(|(_, is_given)| *is_given) {
            Some((field, _)) => Err(Error::invalid(field, "does not apply to a poll endpoint")),
            None => Ok(()),
        }
    }

    pub(super) fn check_resets(&self) -> Result<()> {
        not_reset("secret", &self.secret)?;
        not_reset("active", &self.active)
    }
}

/// An endpoint being made or changed.
pub(super) struct Draft<'a> {
    pub config: &'a Config,
    pub egress: EgressPolicy,
    pub forwarding: bool,
    /// Hookgate's own events go only to the tenant `default`.
    pub is_operators: bool,
    pub settings: Settings,
    pub sealed: Sealed,
}

impl Draft<'_> {
    /// Returns the secret, if one had to be generated.
    pub fn apply(&mut self, mut input: EndpointInput) -> Result<Option<String>> {
        if input.kind.is_some_and(|kind| kind != self.settings.kind) {
            return Err(Error::invalid("kind", "cannot be changed: make another endpoint"));
        }
        if self.settings.kind == EndpointKind::Poll {
            input.check_suits_polling()?;
            self.check_subscription(&mut input)?;
            self.set_plain_fields(input);
            return self.check_plain_fields().map(|()| None);
        }
        if !self.sealed.url.is_empty() {
            not_reset("url", &input.url)?;
        }
        if input.url.is_some() || self.sealed.url.is_empty() {
            let url = required("url", input.url.take().flatten())?;
            self.set_url(&url, input.headers.as_ref().and_then(Option::as_ref))?;
        }
        if let Some(headers) = input.headers.take() {
            self.set_headers(headers.unwrap_or_default(), input.has_readable_headers)?;
        }
        self.set_authentication(&mut input)?;
        if let Some(change) = input.transform.take() {
            self.set_transform(change)?;
        }
        self.check_subscription(&mut input)?;
        let secret = input.secret.take().flatten();
        self.set_plain_fields(input);
        self.check_plain_fields()?;

        self.check_format()?;
        self.set_secret(secret)
    }

    fn set_transform(&mut self, change: TransformInput) -> Result<()> {
        let transform = &mut self.sealed.transform;
        transform.apply(change)?;
        // Again, now that the stored values stand in for the hidden ones.
        self.config.limits.endpoint_field("transform_variables", &transform.variables)
    }

    fn set_authentication(&mut self, input: &mut EndpointInput) -> Result<()> {
        let Self { sealed, egress, config, .. } = self;
        if let Some(given) = input.oauth2.take() {
            sealed.oauth2 = given
                .map(|it| it.checked(sealed.oauth2.as_ref(), egress, &config.limits))
                .transpose()?;
        }
        if let Some(given) = input.tls.take() {
            sealed.tls = given.map(|it| it.checked(sealed.tls.as_ref())).transpose()?.flatten();
        }
        let has_header =
            sealed.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        if sealed.oauth2.is_some() && (has_header || sealed.credentials.is_some()) {
            let problem = "would replace the Authorization header or the URL's user name: give only one of them";
            return Err(Error::invalid("oauth2", problem));
        }
        Ok(())
    }

    fn set_secret(&mut self, given: Option<String>) -> Result<Option<String>> {
        let (settings, secrets) = (&self.settings, &mut self.sealed.secrets);
        let generated =
            (given.is_none() && secrets.0.is_empty()).then(|| settings.generate_secret(None));
        if let Some(secret) = given.or(generated.clone()) {
            not_masked("secret", &secret)?;
            *secrets = SecretRing::only(secret);
            if settings.format == Format::Svix {
                secrets.make_current_readable();
            }
        }
        check_secret(settings, secrets.current().unwrap_or_default())?;
        // After a change of format, an old secret may not be one that it can sign with.
        secrets.0.retain(|secret| settings.signing([&*secret.text]).is_ok());
        Ok(generated)
    }

    fn check_format(&self) -> Result<()> {
        if self.settings.custom.is_some() && self.settings.format != Format::Custom {
            return Err(Error::invalid("custom", "needs the format custom"));
        }
        for name in self.settings.signing([])?.header_names() {
            if belongs_to_connection(&name.to_ascii_lowercase()) {
                return Err(Error::invalid("custom", format_args!("cannot use the header {name}")));
            }
            if self.sealed.headers.keys().any(|own| own.eq_ignore_ascii_case(&name)) {
                return Err(Error::invalid(
                    format!("headers.{name}"),
                    "is set by the endpoint's format",
                ));
            }
        }
        Ok(())
    }

    fn set_url(&mut self, url: &str, headers: Option<&BTreeMap<String, String>>) -> Result<()> {
        let destination = checked_url("url", url, &self.egress, &self.config.limits)?;
        // What was meant for one receiver must not be handed to another.
        if !Destination::parse(&self.sealed.url).is_ok_and(|old| old.same_origin(&destination)) {
            self.sealed.headers.clear();
            self.sealed.readable_headers.clear();
            self.sealed.transform.variables.clear();
            (self.sealed.credentials, self.sealed.oauth2, self.sealed.tls) = (None, None, None);
        }
        if let Some(credentials) = destination.credentials() {
            let mut names = headers.into_iter().flat_map(BTreeMap::keys);
            if names.any(|name| name.trim().eq_ignore_ascii_case("authorization")) {
                let problem = "has a user name, which the Authorization header would replace: give one of the two";
                return Err(Error::invalid("url", problem));
            }
            self.sealed.credentials = Some(credentials.into());
        }
        self.sealed.url = destination.url().into();
        Ok(())
    }

    fn set_headers(&mut self, given: BTreeMap<String, String>, are_readable: bool) -> Result<()> {
        let mut readable = BTreeSet::new();
        let mut seen = HashSet::new();
        let mut headers = BTreeMap::new();
        for (name, value) in &given {
            let (name, field) = (name.trim(), format!("headers.{}", name.escape_debug()));
            let stored =
                self.sealed.headers.iter().find(|(stored, _)| stored.eq_ignore_ascii_case(name));
            let lower_case = name.to_ascii_lowercase();
            let is_kept = value.trim() == HIDDEN;
            let was_readable = self.sealed.readable_headers.contains(&lower_case);
            if (is_kept && was_readable) || (!is_kept && are_readable) {
                readable.insert(lower_case);
            }
            let value = match (value.trim(), stored) {
                (HIDDEN, Some((_, stored))) => stored,
                (HIDDEN, None) => {
                    return Err(Error::invalid(
                        field,
                        "has no stored value for this origin: give it again",
                    ));
                }
                (value, _) => value,
            };
            let checked = custom_header(name, value, &self.config.header_prefix);
            if !seen.insert(checked.map_err(|error| Error::invalid(&field, error))?.0) {
                return Err(Error::invalid(field, "is given twice"));
            }
            headers.insert(name.to_owned(), value.to_owned());
        }
        // Again, now that the stored values stand in for the hidden ones.
        self.config.limits.endpoint_field("headers", &headers)?;
        (self.sealed.headers, self.sealed.readable_headers) = (headers, readable);
        Ok(())
    }

    /// Only what is given now is checked, so that a stricter rule never blocks an unrelated change.
    fn check_subscription(&self, input: &mut EndpointInput) -> Result<()> {
        for (index, pattern) in input.events.iter_mut().flatten().flatten().enumerate() {
            let field = format!("events[{index}]");
            *pattern = pattern::check(&field, pattern, self.forwarding, &self.config.limits)?;
            if !self.forwarding {
                pattern::check_own(&field, pattern, self.is_operators)?;
            }
        }
        if let Some(Some(channels)) = &mut input.channels {
            *channels = self.config.limits.labels("channels", std::mem::take(channels))?;
            if self.forwarding && !channels.is_empty() {
                return Err(Error::invalid(
                    "channels",
                    "can never match, since a source's events have none",
                ));
            }
        }
        if input.forward_query == Some(Some(true)) && !self.forwarding {
            let problem = "is for a forwarding endpoint, which has a source_id";
            return Err(Error::invalid("forward_query", problem));
        }
        input.filter.iter().flatten().try_for_each(filter::check)
    }

    fn set_plain_fields(&mut self, input: EndpointInput) {
        let settings = &mut self.settings;
        let format = input
            .format
            .map_or(settings.format, |given| given.unwrap_or(self.config.default_format));
        let [before, defaults] = [settings.format, format]
            .map(|format| Settings::defaults(self.config, self.forwarding, format));
        // What was at the default of the old format moves to that of the new one.
        if settings.envelope == before.envelope {
            settings.envelope = defaults.envelope;
        }
        if settings.retry_on == before.retry_on {
            settings.retry_on = defaults.retry_on;
        }
        if format != Format::Custom {
            settings.custom = None;
        }
        macro_rules! set {
            ($($field:ident),* ; $($optional:ident),*) => {
                $(if let Some(value) = input.$field { settings.$field = value.unwrap_or(defaults.$field); })*
                $(if let Some(value) = input.$optional { settings.$optional = value; })*
            };
        }
        set!(events, format, retry, retry_on, retry_statuses, timeout_seconds, max_concurrency, ordered, paused, forward_query, propagate_trace, envelope, channels, metadata; description, rate_limit, filter, custom);
    }

    fn check_plain_fields(&self) -> Result<()> {
        let settings = &self.settings;
        if let Some(index) = settings
            .retry_statuses
            .iter()
            .position(|status| !matches!(status, 400..=409 | 411..=499))
        {
            return Err(Error::invalid(
                format!("retry_statuses[{index}]"),
                "must be a 4xx code other than 410",
            ));
        }
        at_most(
            "description",
            settings.description.as_deref().unwrap_or_default(),
            DESCRIPTION_BYTES,
        )?;
        within("timeout_seconds", settings.timeout_seconds, 0.1..=300.0)?;
        within("max_concurrency", settings.max_concurrency, 1..=1024)?;
        check_rate("rate_limit", settings.rate_limit.as_ref())
    }
}

/// A URL that the egress guard would always block is refused now.
pub(super) fn checked_url(
    field: &str,
    url: &str,
    egress: &EgressPolicy,
    limits: &Limits,
) -> Result<Destination> {
    at_most(field, url, limits.url_bytes)?;
    if url.trim_end().ends_with(HIDDEN) {
        return Err(Error::invalid(field, "is masked: give the whole URL, or leave it out"));
    }
    let destination =
        Destination::parse(url.trim()).map_err(|error| Error::invalid(field, error))?;
    egress.check_destination(&destination).map_err(|blocked| Error {
        field: Some(field.into()),
        ..Error::new(ErrorKind::Invalid, "blocked_destination", format!("{blocked} (in {field})"))
    })?;
    Ok(destination)
}

/// A script spends the operator's processor time, so the operator decides whether customers may write one.
pub(crate) fn check_may_transform(config: &Config, caller: &Caller) -> Result<()> {
    match caller.is_portal() && !config.portal_transforms {
        true => Err(Error::forbidden("A portal link cannot set a transformation here.")),
        false => Ok(()),
    }
}

/// A script may hold a token, so only those who could replace it see it, and what it has sent.
pub(crate) fn sees_scripts(config: &Config, caller: &Caller) -> bool {
    caller.sees_urls() && check_may_transform(config, caller).is_ok()
}

pub(super) fn check_secret(settings: &Settings, secret: &str) -> Result<()> {
    at_most("secret", secret, SECRET_BYTES)?;
    if secret.trim().is_empty() {
        return Err(Error::invalid("secret", "must not be blank"));
    }
    // Usually pasted by accident, and then the receiver's copy differs in a way that nobody sees.
    if secret.contains(char::is_control) {
        let problem = "must not contain a line break, tab or other control character";
        return Err(Error::invalid("secret", problem));
    }
    settings.signing([secret]).map(drop)
}
