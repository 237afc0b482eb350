//! `hookgate apply` on a large file.

use std::fmt::Write;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;

use super::Round;
use crate::gateway::Gateway;
use crate::load::{EVENT_TYPE, tenant_name};
use crate::report::{Figure, Target};

const TENANTS: u64 = 1000;
const ENDPOINTS: u64 = 10;

impl Round<'_> {
    pub(super) async fn apply(&self) -> Result<Vec<Figure>> {
        let (file, tenants) = (NamedTempFile::new()?, self.options.count(TENANTS));
        fs::write(&file, configuration(tenants)?)?;
        let gateway = Gateway::start(self.options, &[]).await?;

        let (first, changes) = apply(&gateway, file.path()).await?;
        let expected = 1 + tenants * (1 + ENDPOINTS);
        ensure!(changes == expected, "{changes} objects were made, not {expected}");
        let before = digest_of_objects(&gateway).await?;
        let (second, changes) = apply(&gateway, file.path()).await?;
        ensure!(digest_of_objects(&gateway).await? == before, "the second run wrote something");
        Ok(vec![
            Figure::new("first run", first, "s").target(Target::AtMost(60.0)),
            Figure::new("second run", second, "s"),
            Figure::new("changes in the second run", changes as f64, "")
                .target(Target::AtMost(0.0)),
        ])
    }
}

fn configuration(tenants: u64) -> Result<String> {
    let mut yaml = format!("event_types:\n  - name: {EVENT_TYPE}\ntenants:\n");
    for tenant in (0..tenants).map(tenant_name) {
        writeln!(yaml, "  - id: {tenant}\n    endpoints:")?;
        for id in 0..ENDPOINTS {
            let url = format!("http://127.0.0.1:9/{tenant}/{id}");
            writeln!(
                yaml,
                r#"      - {{id: hook-{id}, url: "{url}", events: [{EVENT_TYPE}], secret: "${{SECRET}}"}}"#
            )?;
        }
    }
    Ok(yaml)
}

/// Returns the seconds that it took, and how many changes it printed.
async fn apply(gateway: &Gateway<'_>, file: &Path) -> Result<(f64, u64)> {
    let (mut command, started) = (gateway.client_command(), Instant::now());
    command.args(["apply", "--prune", "--json"]).arg(file).env("SECRET", "the benchmark's secret");
    let output = spawn_blocking(move || command.output()).await??;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let changes = String::from_utf8_lossy(&output.stdout).lines().count();
    Ok((started.elapsed().as_secs_f64(), changes as u64))
}

/// A write would move an `updated_at`.
async fn digest_of_objects(gateway: &Gateway<'_>) -> Result<u64> {
    let (mut admin, mut digest) = (gateway.admin().await?, DefaultHasher::new());
    for list in ["event-types", "tenants", "endpoints"] {
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let page = admin.get("*", &format!("/{list}?limit=1000&cursor={after}")).await?;
            digest.write(&page);
            cursor =
                serde_json::from_slice::<Value>(&page)?["next_cursor"].as_str().map(Into::into);
        }
    }
    Ok(digest.finish())
}
