//! Which gateway a command talks to, and with which key.
//!
//! A running server leaves its address in the data folder, beside its admin key. That key goes to
//! that address alone, so a `--gateway` that is mistyped, or someone else's, never receives it.

use std::{env, fs, io::ErrorKind, path::PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use url::Url;

use super::{Client, Http};
use crate::{
    cli::{input, output::Output},
    keys::ADMIN_KEY_FILE,
    serve::URL_FILE,
};

#[derive(Args)]
#[command(next_help_heading = "Gateway")]
pub struct GatewayArgs {
    // Not `--url`: one who meant an endpoint's URL by it would send that endpoint the key.
    /// The gateway's address [default: that of the server using the data folder]
    #[arg(long = "gateway", id = "gateway_url", value_name = "URL", global = true)]
    #[arg(env = "HOOKGATE_URL", value_parser = input::url)]
    url: Option<Url>,
    /// An API key [default: for the server using the data folder, its admin key]
    #[arg(long, env = "HOOKGATE_KEY", hide_env_values = true, global = true)]
    key: Option<String>,
    /// The tenant to act for; the admin may list across tenants with '*'
    #[arg(long, env = "HOOKGATE_TENANT", global = true)]
    tenant: Option<String>,
    /// Where a local server keeps its address and key
    #[arg(long, env = "HOOKGATE_DATA_DIR", default_value = "./hookgate-data", global = true)]
    #[arg(value_name = "FOLDER")]
    data_dir: PathBuf,
    /// More root certificates to trust, as PEM
    #[arg(long, env = "HOOKGATE_CA_FILE", value_name = "FILE", global = true)]
    ca_file: Option<PathBuf>,
    /// Print JSON, one object to a line
    #[arg(long, global = true)]
    json: bool,
}

impl GatewayArgs {
    pub fn http(&self) -> Result<Http> {
        Http::new(self.ca_file.as_deref())
    }

    pub fn output(&self) -> Output {
        if self.json { Output::Json } else { Output::Text }
    }

    pub fn client(&self) -> Result<Client> {
        let (url, key) = self.address_and_key()?;
        let headers = credentials(&key, self.tenant.as_deref())?;
        Ok(Client { http: self.http()?, url, headers, output: self.output() })
    }

    fn address_and_key(&self) -> Result<(Url, String)> {
        if let (Some(url), Some(key)) = (&self.url, &self.key) {
            return Ok((url.clone(), key.clone()));
        }
        let folder = self.data_dir.display();
        let local = self.read(URL_FILE)?.map(|url| input::url(&url)).transpose();
        let local = local.with_context(|| format!("{folder}/url is damaged"))?;
        match (local, &self.key) {
            (Some(local), Some(key)) => Ok((local, key.clone())),
            (Some(local), None) if self.url.as_ref().is_none_or(|url| *url == local) => {
                let key = match env::var("HOOKGATE_ADMIN_KEY") {
                    Ok(key) => Some(key),
                    Err(_) => self.read(ADMIN_KEY_FILE)?,
                };
                Ok((
                    local,
                    key.with_context(|| format!("{folder} holds no admin key: pass --key"))?,
                ))
            }
            _ if self.url.is_some() => bail!(
                "that gateway needs --key or HOOKGATE_KEY: a key from a data folder goes only to the server using it"
            ),
            _ if env::var_os("HOOKGATE_DATABASE_URL").is_some() => {
                bail!("a gateway on PostgreSQL has no data folder: pass --gateway and --key")
            }
            _ => bail!(
                "no server is using {folder}: start one with `hookgate serve`, or pass --data-dir, or --gateway and --key"
            ),
        }
    }

    fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.data_dir.join(name);
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
        }
    }
}

pub(super) fn credentials(key: &str, tenant: Option<&str>) -> Result<HeaderMap> {
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", key.trim()))
        .context("the key has a control character in it")?;
    bearer.set_sensitive(true);
    let mut headers = HeaderMap::from_iter([(AUTHORIZATION, bearer)]);
    if let Some(tenant) = tenant.map(str::trim).filter(|tenant| !tenant.is_empty()) {
        let tenant = tenant.try_into().context("--tenant has a control character in it")?;
        headers.insert("hookgate-tenant", tenant);
    }
    Ok(headers)
}
