# A lab's lotfit store. See docs/how-to/deployment.md, and .env.example for the settings.
name: lotfit

services:
  postgres:
    image: postgres:18
    command: [postgres, -p, "5432", -c, max_connections=300, -c, jit=off]
    environment:
      POSTGRES_USER: admin
      POSTGRES_PASSWORD: ${LOTFIT_ADMIN_PASSWORD:?set it in .env}
      POSTGRES_DB: lotfit
    ports:
      - ${LOTFIT_POSTGRES_ADDRESS:-127.0.0.1:5432}:5432
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, which the image's temporary first server does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, admin, -d, lotfit]
      interval: 5s
      retries: 60
    stop_grace_period: 1m
    restart: unless-stopped

  # Redis only wakes workers, so it keeps nothing.
  redis:
    image: redis:8
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${LOTFIT_REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${LOTFIT_REDIS_PASSWORD:?set it in .env}
    ports:
      - ${LOTFIT_REDIS_ADDRESS:-127.0.0.1:6379}:6379
    healthcheck:
      test: [CMD-SHELL, redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG]
      interval: 5s
      retries: 12
    restart: unless-stopped

  migrate:
    build: .
    command:
      - sh
      - -ec
      - |
        lotfit db upgrade
        printenv LOTFIT_WORKER_PASSWORD | lotfit db user worker --role worker --new-password
    environment:
      LOTFIT_DATABASE_URL: postgresql://admin@postgres:5432/lotfit
      PGPASSWORD: ${LOTFIT_ADMIN_PASSWORD:?set it in .env}
      LOTFIT_WORKER_PASSWORD: ${LOTFIT_WORKER_PASSWORD:?set it in .env}
    depends_on:
      postgres:
        condition: service_healthy

  worker:
    build: .
    command: [lotfit, worker]
    init: true
    environment:
      LOTFIT_DATABASE_URL: postgresql://worker@postgres:5432/lotfit
      PGPASSWORD: ${LOTFIT_WORKER_PASSWORD:?set it in .env}
      LOTFIT_BROKER_URL: redis://:${LOTFIT_REDIS_PASSWORD:?set it in .env}@redis:6379/0
      LOTFIT_WORKER_PROCESSES: ${LOTFIT_WORKER_PROCESSES:-2}
    depends_on:
      migrate:
        condition: service_completed_successfully
      redis:
        condition: service_healthy
    healthcheck:
      # Whether this container is among the live workers.
      test: [CMD-SHELL, 'lotfit status --json | grep -qF "\"host\": \"$$(uname -n)\""']
      interval: 30s
      timeout: 30s
      start_period: 1m
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  postgres:
