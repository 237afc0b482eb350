//! Who may sign in to the console through an identity provider.

use clap::Args;
use hookgate_gateway::Role;
use url::Host;

#[derive(Args, Clone)]
#[command(next_help_heading = "Single sign-on")]
pub struct SsoArgs {
    /// The OpenID provider's issuer, exactly as its tokens spell it
    #[arg(long, env = "HOOKGATE_OIDC_ISSUER", value_name = "URL", value_parser = issuer)]
    pub oidc_issuer: Option<String>,
    /// The id under which the provider knows this gateway
    #[arg(long, env = "HOOKGATE_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    pub oidc_client_id: Option<String>,
    /// That client's secret
    #[arg(
        long,
        env = "HOOKGATE_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    pub oidc_client_secret: Option<String>,
    /// Gives a group the role admin, manage, support or read; repeat it, or separate with commas
    #[arg(long, env = "HOOKGATE_OIDC_ROLE", value_name = "GROUP=ROLE", value_delimiter = ',', value_parser = role, requires = "oidc_issuer")]
    pub oidc_role: Vec<(String, Role)>,
    /// The claim that lists a person's groups, or a path such as realm_access.roles
    #[arg(
        long,
        env = "HOOKGATE_OIDC_GROUPS_CLAIM",
        default_value = "groups",
        value_name = "CLAIM"
    )]
    pub oidc_groups_claim: String,
    /// A scope to ask for; by default profile, email and groups, where the provider offers them
    #[arg(long, env = "HOOKGATE_OIDC_SCOPE", value_name = "SCOPE", value_delimiter = ',')]
    pub oidc_scope: Vec<String>,
    /// Where staff reach the gateway, if a proxy hides that from it
    #[arg(long, env = "HOOKGATE_CONSOLE_URL", value_name = "URL", value_parser = super::base_url)]
    pub console_url: Option<String>,
}

fn issuer(text: &str) -> Result<String, String> {
    let url = super::web_url(text)?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    let is_safe = url.scheme() == "https" || is_loopback;
    is_safe.then(|| text.trim().into()).ok_or("must use https, unless it is on this machine".into())
}

fn role(text: &str) -> Result<(String, Role), String> {
    let parts = text.rsplit_once('=').filter(|(group, _)| !group.trim().is_empty());
    let (group, role) = parts.ok_or("must be a group and a role, such as ops=manage")?;
    Ok((group.trim().into(), role.parse().map_err(|problem| format!("the role {problem}"))?))
}
