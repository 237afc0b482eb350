//! Send signed webhooks with retries and an SSRF guard, and verify them.
