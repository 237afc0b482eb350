-- A point-in-time recovery and a standby's promotion both start a new timeline.
-- A standby has none to tell, and some hosted services do not allow the question.
CREATE FUNCTION timeline() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN OTHERS THEN
    RETURN '';
END
$$;
