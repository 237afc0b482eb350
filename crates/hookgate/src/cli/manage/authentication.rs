//! The flags with which an endpoint proves itself to its receiver.

use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{given_fields, input};

#[derive(Args, Clone, Serialize)]
#[serde(into = "Map<String, Value>")]
pub struct Authentication {
    #[command(flatten)]
    oauth2: OAuth2,
    /// Read the OAuth2 client's secret from this file, or with - from standard input
    #[arg(long, value_name = "FILE", value_parser = input::secret_file)]
    #[arg(requires = "token_url", conflicts_with = "client_secret")]
    oauth2_client_secret_file: Option<String>,
    #[command(flatten)]
    tls: Tls,
}

#[derive(Args, Clone, Serialize)]
struct OAuth2 {
    /// Send a bearer token, fetched from here with the client-credentials grant
    #[arg(long = "oauth2-token-url", value_name = "URL", requires = "client_id")]
    token_url: Option<String>,
    /// The OAuth2 client's id
    #[arg(long = "oauth2-client-id", value_name = "ID", requires = "token_url")]
    client_id: Option<String>,
    /// Its secret
    #[arg(
        long = "oauth2-client-secret",
        value_name = "SECRET",
        requires = "token_url",
        allow_hyphen_values = true
    )]
    client_secret: Option<String>,
    /// The scope to ask for
    #[arg(long = "oauth2-scope", value_name = "SCOPE", requires = "token_url")]
    scope: Option<String>,
    /// The audience to ask for
    #[arg(long = "oauth2-audience", value_name = "AUDIENCE", requires = "token_url")]
    audience: Option<String>,
    /// Send the client's id and secret in the form, not as Basic authentication
    #[arg(
        long = "oauth2-credentials-in-body",
        num_args = 0,
        default_missing_value = "true",
        requires = "token_url"
    )]
    credentials_in_body: Option<bool>,
}

#[derive(Args, Clone, Serialize)]
struct Tls {
    /// More root certificates to trust for this endpoint, as PEM
    #[arg(long = "tls-ca", value_name = "FILE", value_parser = input::text_file)]
    ca: Option<String>,
    /// A client certificate, as PEM
    #[arg(long = "tls-cert", value_name = "FILE", value_parser = input::text_file)]
    certificate: Option<String>,
    /// Its private key, as PEM
    #[arg(long = "tls-key", value_name = "FILE", value_parser = input::text_file, requires = "certificate")]
    #[serde(rename = "key")]
    private_key: Option<String>,
}

/// An object is sent only if one of its flags was given, since it replaces the stored one.
impl From<Authentication> for Map<String, Value> {
    fn from(mut flags: Authentication) -> Self {
        flags.oauth2.client_secret = flags.oauth2.client_secret.or(flags.oauth2_client_secret_file);
        let objects = [("oauth2", given_fields(flags.oauth2)), ("tls", given_fields(flags.tls))];
        let given = objects.into_iter().filter(|(_, fields)| !fields.is_empty());
        given.map(|(name, fields)| (name.into(), fields.into())).collect()
    }
}
