//! Exports traces over OTLP/HTTP, when OpenTelemetry's own variables ask for it.
//!
//! Spans wait in the SDK's bounded queue, which has a thread of its own and drops what does not
//! fit. So a collector that is slow or away costs neither deliveries nor memory.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use hookgate_gateway::Complaints;
use http::{Request, Response};
use opentelemetry::{KeyValue, global};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::{
    Resource, propagation::TraceContextPropagator, resource::EnvResourceDetector,
    trace::SdkTracerProvider,
};
use tokio::runtime::Handle;

use crate::{http_client::Http, settings::variable};

const USUAL_PATIENCE_MS: u64 = 10_000;
/// What a stop gives the last spans.
const LAST_PATIENCE: Duration = Duration::from_secs(2);

pub struct Telemetry(SdkTracerProvider);

/// The exporter's thread has no runtime, so its requests run on the server's.
struct Collector {
    http: Http,
    runtime: Handle,
    complaints: Complaints,
}

impl Telemetry {
    pub fn start(extra_roots_pem: &[u8]) -> Result<Option<Self>> {
        let is = |name, word| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(word));
        if for_traces("ENDPOINT").is_none()
            || is("OTEL_SDK_DISABLED", "true")
            || is("OTEL_TRACES_EXPORTER", "none")
        {
            return Ok(None);
        }
        ensure!(
            for_traces("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, which collectors usually take on port 4318"
        );
        let patience = for_traces("TIMEOUT").and_then(|text| text.parse().ok());
        let patience = Duration::from_millis(patience.unwrap_or(USUAL_PATIENCE_MS));
        let collector = Collector {
            http: Http::new(extra_roots_pem)?.with_patience(patience),
            runtime: Handle::current(),
            complaints: Complaints::default(),
        };
        let exporter = SpanExporter::builder().with_http().with_http_client(collector).build();
        let exporter = exporter.context("cannot use the OTEL_EXPORTER_OTLP variables")?;
        let resource = Resource::builder()
            .with_service_name("hookgate")
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
            .with_detector(Box::new(EnvResourceDetector::new()))
            .with_attributes(
                variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)),
            );
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource.build())
            .build();
        global::set_text_map_propagator(TraceContextPropagator::new());
        global::set_tracer_provider(provider.clone());
        Ok(Some(Self(provider)))
    }

    pub async fn stop(self) {
        let _ =
            tokio::task::spawn_blocking(move || self.0.shutdown_with_timeout(LAST_PATIENCE)).await;
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let http = self.http.clone();
        let reply = self.runtime.spawn(async move { http.fetch(request).await }).await?;
        match &reply {
            Ok(reply) if reply.status().is_success() => {}
            Ok(reply) => self.complaints.complain("the collector refuses traces", reply.status()),
            Err(error) => self.complaints.complain("cannot export traces", error),
        }
        Ok(reply?)
    }
}

impl std::fmt::Debug for Collector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Collector")
    }
}

fn for_traces(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}
