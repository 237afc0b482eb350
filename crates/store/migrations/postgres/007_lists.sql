-- Reading a tenant's active endpoints must cost nothing for each of its inactive ones.
CREATE INDEX endpoints_active ON endpoints (tenant_id, id) WHERE active;
