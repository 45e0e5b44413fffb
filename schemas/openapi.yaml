openapi: 3.1.0
info:
  title: oloproof serve
  version: "1"
  description: >-
    Chat completions, and the experiments that run on them. Every reply has an X-Request-Id.
    Each X-Oloproof- header may also be spelt X-Floopy-.
servers: [{url: /}]
security: [{key: []}]
paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the server is up. It needs no key.
      security: []
      responses:
        "200": {description: It is up.}
  /v1/openapi.json:
    get:
      operationId: describe
      summary: This description.
      responses:
        "200": {description: The description.}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/chat/completions:
    post:
      operationId: chat
      summary: An OpenAI-style chat completion, of at most 20 MiB. It needs a write key.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Chat"}}}
      responses:
        "200":
          description: The provider's reply.
          headers:
            X-Oloproof-Model: {description: The PROVIDER/MODEL that answered., schema: {type: string}}
            X-Oloproof-Dropped: {description: What was left out or changed because the provider would refuse it., schema: {type: string}}
          content:
            application/json: {schema: {type: object}}
            text/event-stream: {schema: {type: string}}
        default: *error
  /v1/responses:
    post:
      operationId: responses
      summary: OpenAI's Responses API, passed on to the provider that `model` names. It needs a write key.
      requestBody: &passed
        required: true
        content: {application/json: {schema: {type: object, required: [model]}}}
      responses: &passed_back
        "200":
          description: The provider's reply.
          content:
            application/json: {schema: {type: object}}
            text/event-stream: {schema: {type: string}}
        default: *error
  /v1/embeddings:
    post:
      operationId: embeddings
      summary: OpenAI's embeddings, passed on in the same way.
      requestBody: *passed
      responses: *passed_back
  /v1/models:
    get:
      operationId: listModels
      summary: Every provider's models, each as PROVIDER/MODEL.
      responses: &models
        "200":
          description: In OpenAI's form.
          content: {application/json: {schema: {type: object}}}
        default: *error
  /v1/models/{model}:
    get:
      operationId: getModel
      summary: One of those models.
      parameters:
        - {name: model, in: path, required: true, schema: {type: string}}
      responses: *models
  /v1/experiments:
    get:
      operationId: listExperiments
      summary: Live experiments, newest first.
      parameters:
        - {name: type, in: query, schema: {$ref: "#/components/schemas/Type"}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: from, in: query, description: Created at or after this ISO 8601 date or time., schema: {type: string}}
        - {name: to, in: query, description: Created at or before it. A date means all of that day in UTC., schema: {type: string}}
        - &limit {$ref: "#/components/parameters/Limit"}
        - &cursor {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties: {items: {type: array, items: {$ref: "#/components/schemas/Experiment"}}}
        default: *error
    post:
      operationId: createExperiment
      summary: Create a canary or a shadow. The body is at most 8 KiB.
      parameters: &confirmed
        - {$ref: "#/components/parameters/Confirm"}
        - &origin {$ref: "#/components/parameters/Origin"}
        - &actor {$ref: "#/components/parameters/Actor"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/NewExperiment"
                - $ref: "#/components/schemas/NewExperimentByRules"
      responses:
        "201": &experiment
          description: The experiment.
          content: {application/json: {schema: {$ref: "#/components/schemas/Experiment"}}}
        default: *error
  /v1/experiments/{id}:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getExperiment
      summary: One live experiment.
      responses: &gives-experiment {"200": *experiment, default: *error}
  /v1/experiments/{id}/activate:
    parameters: *id
    post:
      operationId: activateExperiment
      summary: Start a draft, if the constraints allow it.
      parameters: *confirmed
      responses: *gives-experiment
  /v1/experiments/{id}/complete:
    parameters: *id
    post:
      operationId: completeExperiment
      summary: End an active experiment. A shadow may then validate its pair.
      parameters: *confirmed
      responses: *gives-experiment
  /v1/experiments/{id}/rollback:
    parameters: *id
    post:
      operationId: rollBackExperiment
      summary: End it from the next request on, and clear its pair's validation. Idempotent.
      parameters: *confirmed
      responses: *gives-experiment
  /v1/experiments/{id}/results:
    parameters: *id
    get:
      operationId: getResults
      summary: Both arms and their differences. Cached for 30 s, or until the status changes.
      responses:
        "200":
          description: The results.
          content: {application/json: {schema: {$ref: "#/components/schemas/Results"}}}
        default: *error
  /v1/experiments/{id}/state:
    parameters: *id
    get:
      operationId: getState
      summary: The experiment and its results at one moment, as its page shows them. Never cached.
      responses:
        "200":
          description: The state.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  experiment: {$ref: "#/components/schemas/Experiment"}
                  results: {$ref: "#/components/schemas/Results"}
                  margin: {description: The drop that is tolerated in points., type: number}
        default: *error
  /v1/constraints:
    get:
      operationId: getConstraints
      summary: What a canary must meet.
      responses: &gives-constraints
        "200":
          description: The constraints.
          content: &constraints {application/json: {schema: {$ref: "#/components/schemas/Constraints"}}}
        default: *error
    put:
      operationId: putConstraints
      summary: Replace them all. One that is absent or null goes back to its default.
      parameters: [*origin, *actor]
      requestBody: {required: true, content: *constraints}
      responses: *gives-constraints
    patch:
      operationId: patchConstraints
      summary: Change those that are given, and keep the rest. One that is null goes back to its default.
      parameters: [*origin, *actor]
      requestBody: {required: true, content: *constraints}
      responses: *gives-constraints
  /v1/alerts:
    get:
      operationId: listAlerts
      summary: Alerts of regressions and of a judge that is down, newest first.
      parameters: [*limit, *cursor]
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Alert"}}
                  unread: &unread {description: How many the key's user has not read., type: integer}
        default: *error
  /v1/alerts/read:
    post:
      operationId: readAlerts
      summary: Mark alerts as read, for the key's own user. A read key may.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AlertsRead"}}}
      responses:
        "200":
          description: What is left.
          content: {application/json: {schema: {type: object, properties: {unread: *unread}}}}
        default: *error
  /v1/audit:
    get:
      operationId: listAudit
      summary: Who did what, from where and when, newest first.
      parameters: [*limit, *cursor]
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
                properties: {items: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}}
        default: *error
  /v1/builds:
    post:
      operationId: startBuild
      summary: Start an offline experiment. One builds at a time.
      parameters: *confirmed
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewBuild"}}}
      responses:
        "201": &build
          description: Its progress.
          content: {application/json: {schema: {$ref: "#/components/schemas/Build"}}}
        default: *error
  /v1/builds/{id}:
    parameters: *id
    get:
      operationId: getBuild
      summary: An offline experiment's progress.
      responses: &gives-build {"200": *build, default: *error}
  /v1/builds/{id}/cancel:
    parameters: *id
    post:
      operationId: cancelBuild
      summary: Stop it. All that finished is kept.
      parameters: *confirmed
      responses: *gives-build
components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
    Cursor: {name: cursor, in: query, description: An earlier page's next_cursor., schema: {type: string}}
    Confirm: {name: X-Oloproof-Confirm, in: header, required: true, schema: {enum: [experiments]}}
    Origin: {name: X-Oloproof-Origin, in: header, schema: {enum: [api, zeus_onboarding, sdk], default: api}}
    Actor: {name: X-Oloproof-Actor-User-Id, in: header, description: It must be the key's user., schema: {type: string}}
  responses:
    Error:
      description: >-
        400 for a bad request, 401 without a known key, 403 for a read key on a write, 404 for an
        unknown id, 413 for too long a body, and 502 or 504 for a provider that is not answering.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: object, required: [code, message], properties: {code: {}, message: {type: string}}}
  schemas:
    Type: {enum: [canary, shadow]}
    Status: {enum: [draft, active, completed, rolled_back]}
    Route:
      description: A model at one of gateway.providers.
      type: object
      additionalProperties: false
      required: [provider, model]
      properties:
        provider: {description: A name from gateway.providers., type: string, minLength: 1}
        model: {description: The model as its provider spells it and with no space around it., type: string, pattern: '^\S(.*\S)?$'}
    Chat:
      description: Other fields go to the provider as they are.
      type: object
      required: [model, messages]
      properties:
        model: {description: PROVIDER/MODEL., type: string}
        messages: {type: array, minItems: 1, items: {type: object, required: [role], properties: {role: {type: string}}}}
        stream: {type: [boolean, "null"]}
        user: {description: A canary keeps each user on one arm., type: [string, "null"]}
    NewExperiment:
      type: object
      additionalProperties: false
      required: [type, baseline, candidate]
      properties:
        type: {description: It is canary or shadow., enum: [canary, shadow]}
        baseline: &route {$ref: "#/components/schemas/Route"}
        candidate: *route
        traffic_pct: {description: The percentage of a canary's requests that go to the candidate., type: [number, "null"], minimum: 0, maximum: 100}
        name: &text {type: [string, "null"]}
        description: *text
        status: {enum: [active, draft], default: active}
    NewExperimentByRules:
      description: A canary from A to B, as floopy-sdk asks for one.
      type: object
      additionalProperties: false
      required: [variant_a_routing_rule_id, variant_b_routing_rule_id]
      properties:
        name: *text
        description: *text
        variant_a_routing_rule_id: &rule {description: Write PROVIDER/MODEL., type: string, pattern: "^[^/]+/."}
        variant_b_routing_rule_id: *rule
        split_percentage: {description: B's percentage., type: number, minimum: 0, maximum: 100, default: 50}
    Experiment:
      type: object
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        type: {$ref: "#/components/schemas/Type"}
        status: {$ref: "#/components/schemas/Status"}
        name: {type: string}
        description: *text
        traffic_pct: &number {type: [number, "null"]}
        baseline: *route
        candidate: *route
        created_at: &time {type: string, format: date-time}
        started_at: &maybe-time {type: [string, "null"], format: date-time}
        ended_at: *maybe-time
        rolled_back_at: *maybe-time
        variant_a_routing_rule_id: {type: string}
        variant_b_routing_rule_id: {type: string}
        split_percentage: *number
        summary:
          description: Never cached.
          type: object
          additionalProperties: false
          properties:
            baseline_samples: {type: integer}
            candidate_samples: {type: integer}
            regressed: {description: The candidate has been shown to be worse than max_regression., type: boolean}
            would_validate: {description: A shadow's evidence meets the constraints., type: boolean}
            validated: {description: It does and the shadow is completed., type: boolean}
            guarded: {description: It is an active canary that could now be rolled back automatically., type: boolean}
            text: {type: string}
    Arm:
      type: object
      additionalProperties: false
      properties:
        samples: {description: Requests whether judged or not., type: integer}
        judged: {type: integer}
        avg_cost_micro_usd: *number
        composite_quality: {description: From 0 to 100. A failed request scores 0., type: [number, "null"]}
        users: {description: The users of a canary who have a score., type: integer}
        quality_by_user: {description: The quality of each user's first judged request. A canary's difference is of these., type: [number, "null"]}
        p50_latency_ms: *number
        avg_latency_ms: *number
        error_rate: {description: From 0 to 1., type: [number, "null"]}
    Variant:
      type: object
      additionalProperties: false
      properties:
        routing_rule_id: {type: string}
        sample_size: {type: integer}
        success_rate: *number
        average_latency_ms: *number
        average_cost_micro_usd: *number
    Results:
      description: What is not known is null.
      type: object
      additionalProperties: false
      properties:
        experiment_id: {type: string, format: uuid}
        computed_at: *time
        baseline: {$ref: "#/components/schemas/Arm"}
        candidate: {$ref: "#/components/schemas/Arm"}
        delta:
          description: Candidate minus baseline.
          type: object
          additionalProperties: false
          properties:
            cost_pct: *number
            latency_ms: *number
            quality: {description: In points and over the units alone., type: [number, "null"]}
            quality_interval:
              description: A 95% confidence sequence in points.
              type: [object, "null"]
              properties: {lower: {type: number}, upper: {type: number}, method: {type: string}}
        better: {description: In quality. It is neither when the interval lies within max_regression., enum: [baseline, candidate, neither, null]}
        units: {description: The independent scores that the interval rests on., type: integer}
        missing: {description: Units that the judge failed on. Each widens the interval., type: integer}
        awaited: {description: Units that are still out or were lost in a restart. These widen it too., type: integer}
        lost: {description: Those of the awaited units that were lost in a restart., type: integer}
        judging: {description: Requests that the judge has taken and not yet scored., type: integer}
        dropped: {description: Requests that a shadow had no room for., type: integer}
        unjudged: {description: Requests that the judge had no room for., type: integer}
        winner: {enum: [A, B, tie, null]}
        variant_a: {$ref: "#/components/schemas/Variant"}
        variant_b: {$ref: "#/components/schemas/Variant"}
    Constraints:
      type: object
      additionalProperties: false
      properties:
        require_shadow_before_live: {description: A canary needs a validated pair., type: [boolean, "null"], default: false}
        max_cost_drop_without_validation:
          description: A canary whose price is lower by more than this share needs one too.
          type: [number, "null"]
          exclusiveMinimum: 0
          maximum: 1
        max_regression:
          description: 'The drop that is tolerated, as in {"value": 0.05}.'
          type: [object, "null"]
          additionalProperties: false
          required: [value]
          properties:
            value: {description: A share of the scale., type: number, minimum: 0, maximum: 1, default: 0.05}
        min_samples_before_promotion:
          description: The judged pairs that a shadow needs before it validates.
          type: [integer, "null"]
          minimum: 0
          maximum: 1000000000
          default: 30
    Page:
      type: object
      required: [items, next_cursor, has_more]
      properties:
        next_cursor: *text
        has_more: {type: boolean}
    Alert:
      type: object
      additionalProperties: false
      properties:
        id: {type: integer}
        at: *time
        experiment_id: {type: string}
        type: {enum: [canary, shadow, offline]}
        text: {type: string}
        rolled_back: {type: boolean}
    AlertsRead:
      type: object
      additionalProperties: false
      required: [up_to]
      properties:
        up_to: {description: The id of the newest alert that has been read., type: integer, minimum: 0}
    AuditEntry:
      type: object
      additionalProperties: false
      properties:
        id: {type: integer}
        at: *time
        action:
          enum: [experiment.create, experiment.activate, experiment.complete, experiment.rollback,
                 constraints.update, build.start, build.cancel]
        experiment_id: *text
        detail: {type: string}
        actor: {description: The key's user. It is oloproof for an automatic rollback., type: string}
        origin: {enum: [api, zeus_onboarding, sdk, automatic]}
        address: *text
        request_id: *text
    NewBuild:
      description: What is absent is as oloproof.yaml has it.
      type: object
      additionalProperties: false
      properties:
        dataset: {description: A name from datasets., type: [string, "null"]}
        variants: {description: Choose at least one., type: array, minItems: 1, items: {type: string}}
        preset: {enum: [balanced, quality_first, cost_optimized, safety_critical]}
        weights: {type: object, additionalProperties: {type: number, minimum: 0, maximum: 1000000}}
        alerts: {type: boolean}
        baseline: {description: One of the variants or a stored run., type: string, minLength: 1}
        min_drop: {description: In points of 100., type: number, minimum: 0, exclusiveMaximum: 100}
    Build:
      type: object
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        status: {enum: [building, finished, stopped, failed]}
        done: {type: integer}
        total: {type: integer}
        cached: {type: integer}
        errors: {type: integer}
        message: *text
        experiment_id: *text
