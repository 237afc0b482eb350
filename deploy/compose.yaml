# Hookgate on PostgreSQL. Make the three secrets once, in this folder, and keep the file:
#
#   (umask 077; for name in POSTGRES_PASSWORD HOOKGATE_ADMIN_KEY HOOKGATE_MASTER_KEY; do
#      echo "$name=$(openssl rand -hex 32)"; done > .env)
#   docker compose up --detach
name: hookgate

services:
  hookgate:
    build: ..
    environment:
      HOOKGATE_DATABASE_URL: postgres://hookgate:${POSTGRES_PASSWORD:?see the top of compose.yaml}@postgres/hookgate
      HOOKGATE_ADMIN_KEY: ${HOOKGATE_ADMIN_KEY:?see the top of compose.yaml}
      HOOKGATE_MASTER_KEY: ${HOOKGATE_MASTER_KEY:?see the top of compose.yaml}
      HOOKGATE_PUBLIC_URL: ${HOOKGATE_PUBLIC_URL:-}
    # Loopback only: before you open it up, set HOOKGATE_TLS_CERT or put a proxy that speaks TLS in front.
    ports:
      - 127.0.0.1:8780:8780
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    # Time for attempts in flight to finish.
    stop_grace_period: 60s
    ulimits:
      nofile: 65536
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: hookgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of compose.yaml}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that initialises the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hookgate]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
