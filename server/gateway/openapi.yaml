openapi: 3.0.3
info:
  title: Lockstep gateway
  version: "1"
  description: >-
    Publish workflows, run sessions of them, answer their checkpoints and audit their records.
    `x-roles` lists the roles that may call an operation; an agent's token reaches only the sessions that it started.
    Replies may gain fields. A request's body may have none but those listed.
servers:
  - url: /api/v1
security:
  - token: []
paths:
  /openapi.json:
    get:
      operationId: getDocument
      tags: [server]
      summary: This document
      x-roles: [agent, approver, auditor, admin]
      responses:
        "200":
          description: The document
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /caller:
    get:
      operationId: getCaller
      tags: [server]
      summary: Who the token or cookie stands for
      x-roles: [agent, approver, auditor, admin]
      responses:
        "200":
          description: The caller
          content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /connectors:
    get:
      operationId: listConnectors
      tags: [server]
      summary: List the operations that a model can call
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, by name
          content: {application/json: {schema: {$ref: "#/components/schemas/Connectors"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /workflows:
    get:
      operationId: listWorkflows
      tags: [models]
      summary: List what a new session can run
      description: >-
        Active published versions, the workflows in the server's folders, and the bundled library.
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, by id
          content: {application/json: {schema: {$ref: "#/components/schemas/Workflows"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /workflows/{id}:
    get:
      operationId: getWorkflow
      tags: [models]
      summary: Get the workflow that a new session would run, with its files
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The workflow
          content: {application/json: {schema: {$ref: "#/components/schemas/Workflow"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /models:
    get:
      operationId: listModels
      tags: [models]
      summary: List the published models
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, by id
          content: {application/json: {schema: {$ref: "#/components/schemas/Models"}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: publish
      tags: [models]
      summary: Publish a new immutable version
      description: >-
        Send a bundle as JSON or, with `name`, one file as it is. Nothing is activated.
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/workflow_id"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Bundle"}}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "201":
          description: The new version
          content: {application/json: {schema: {$ref: "#/components/schemas/Publication"}}}
        "200":
          description: The latest version has these very files, so none was made
          content: {application/json: {schema: {$ref: "#/components/schemas/Publication"}}}
        "422":
          description: The model cannot run
          content: {application/json: {schema: {$ref: "#/components/schemas/Faulty"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /models/{id}:
    get:
      operationId: getModel
      tags: [models]
      summary: Get a model's versions and activations
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The model
          content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /models/{id}/versions/{version}:
    get:
      operationId: getVersion
      tags: [models]
      summary: Get one version, with its files
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/version"
      responses:
        "200":
          description: The version
          content: {application/json: {schema: {$ref: "#/components/schemas/VersionWithFiles"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /models/{id}/activate:
    post:
      operationId: activate
      tags: [models]
      summary: Make a version the one that new sessions get
      description: >-
        Running sessions keep the version that they began with.
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Activating"}}
      responses:
        "200":
          description: The model
          content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /models/{id}/deactivate:
    post:
      operationId: deactivate
      tags: [models]
      summary: Leave new sessions to the server's folders of workflows
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The model
          content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions:
    get:
      operationId: listSessions
      tags: [sessions]
      summary: List sessions
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/workflow_id"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, the latest started first
          content: {application/json: {schema: {$ref: "#/components/schemas/Sessions"}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: startSession
      tags: [sessions]
      summary: Start a session
      x-roles: [agent, admin]
      parameters:
        - $ref: "#/components/parameters/idempotency_key"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Starting"}}
      responses:
        "201":
          description: The new session
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        "200":
          description: The session that this key had started, with the warning REPEATED_CALL
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}:
    get:
      operationId: getSession
      tags: [sessions]
      summary: Get a session's view
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/session"
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/cancel:
    post:
      operationId: cancelSession
      tags: [sessions]
      summary: Terminate a session
      x-roles: [agent, admin]
      parameters:
        - $ref: "#/components/parameters/session"
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: "#/components/schemas/Cancelling"}}
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/resolve:
    post:
      operationId: resolveIncident
      tags: [sessions]
      summary: Set variables, and retry an incident
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/session"
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: "#/components/schemas/Resolving"}}
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/reactivate:
    post:
      operationId: reactivateCase
      tags: [sessions]
      summary: Set variables, and make a CMMN case active again
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/session"
      requestBody:
        required: false
        content:
          application/json: {schema: {$ref: "#/components/schemas/Reactivating"}}
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/close:
    post:
      operationId: closeCase
      tags: [sessions]
      summary: Permanently close a CMMN case that is not active
      x-roles: [admin]
      parameters:
        - $ref: "#/components/parameters/session"
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/events:
    post:
      operationId: sendEvent
      tags: [sessions]
      summary: Deliver a message, a signal or a user event
      description: >-
        An active checkpoint does not hold it back.
      x-roles: [agent, admin]
      parameters:
        - $ref: "#/components/parameters/session"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Event"}}
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/history:
    get:
      operationId: getHistory
      tags: [record]
      summary: List a session's rows
      description: >-
        The cursor is a row's `seq`: the page starts after it.
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/session"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, the oldest first
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/stream:
    get:
      operationId: streamRows
      tags: [record]
      summary: Follow a session's rows as server-sent events
      description: >-
        Each `row` event has a Row as its data and its `seq` as its id. The last event is `end`, with the Head,
        or `refusal`, with an Error. After any other close, connect again with `Last-Event-ID`.
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/session"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/last_event_id"
      responses:
        "200":
          description: The events
          content: {text/event-stream: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/export:
    get:
      operationId: exportSession
      tags: [record]
      summary: Get the signed record, as `lockstep export` prints it
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/session"
      responses:
        "200":
          description: The export
          content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/replay:
    get:
      operationId: replaySession
      tags: [record]
      summary: Replay the record on its pinned model
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/session"
      responses:
        "200":
          description: The verdict
          content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /checkpoints:
    get:
      operationId: listCheckpoints
      tags: [checkpoints]
      summary: List the open checkpoints
      x-roles: [agent, approver, auditor, admin]
      parameters:
        - $ref: "#/components/parameters/workflow_id"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: Those of a page of sessions, the latest started first
          content: {application/json: {schema: {$ref: "#/components/schemas/Checkpoints"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /sessions/{session}/checkpoints/{checkpoint}:
    post:
      operationId: answerCheckpoint
      tags: [checkpoints]
      summary: Answer a checkpoint as a person
      description: >-
        An approver's answer is `identified`, under the token's name. An admin's is `elicited`.
      x-roles: [approver, admin]
      parameters:
        - $ref: "#/components/parameters/session"
        - $ref: "#/components/parameters/checkpoint"
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Answer"}}
      responses:
        "200":
          description: The session as it now stands
          content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}
        default: {$ref: "#/components/responses/Refusal"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "From `lockstep token create`. The console's cookie counts too."}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: "A workflow's id"}
    version: {name: version, in: path, required: true, schema: {type: integer, minimum: 1}}
    session: {name: session, in: path, required: true, schema: {type: string}, description: "A session's index"}
    checkpoint: {name: checkpoint, in: path, required: true, schema: {type: string}, description: "A checkpoint's id"}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
    cursor: {name: cursor, in: query, schema: {type: string}, description: The next_cursor of the page before}
    workflow_id: {name: workflow_id, in: query, schema: {type: string}, description: Only this workflow}
    name: {name: name, in: query, schema: {type: string}, description: "The name of the one file that the body is, such as refund.bpmn"}
    status:
      name: status
      in: query
      description: "`open` is any that has not ended"
      schema: {type: string, enum: [open, active, checkpoint, waiting, incident, completed, failed, terminated]}
    idempotency_key:
      name: Idempotency-Key
      in: header
      description: With the same token and body, a key gives the same session for as long as that is kept. With another body it is HANDLE_USED.
      schema: {type: string, maxLength: 255}
    last_event_id: {name: Last-Event-ID, in: header, schema: {type: string}, description: Outranks the cursor}
  responses:
    Refusal:
      description: >-
        400: the request is at fault. 401: no valid token. 403: not for this caller. 404: no such thing.
        409: conflicts with the session's state. 413: too large. 429: too many; see Retry-After.
        500: the session's stored form was changed. 503: try again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code: {type: string, example: NOT_FOUND}
            message: {type: string, description: "What happened, then what to do"}
            near: {type: array, items: {type: string}}
            retry_after_ms: {type: integer}
            check: {type: string, description: "For CHECK_FAILED, the check's name"}
            output: {type: string, description: "For CHECK_FAILED, the failing tests' messages or the end of the output"}
            paths: {type: array, items: {type: string}, description: "For SCOPE_VIOLATION, the files"}
            findings: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: For FINDINGS_OPEN and CHECK_FAILED}
    Faulty:
      allOf:
        - {$ref: "#/components/schemas/Error"}
        - {type: object, required: [problems], properties: {problems: {$ref: "#/components/schemas/Problems"}}}
    Problems:
      type: array
      items:
        type: object
        required: [file, line, severity, code, message]
        properties:
          file: {type: string}
          line: {type: integer}
          column: {type: integer}
          element: {type: string}
          severity: {type: string}
          code: {type: string}
          message: {type: string}
    Cursor: {type: string, description: "There only if more may follow. A page may be short, or empty, and still have one."}
    Time: {type: string, format: date-time}
    Variables: {type: object, additionalProperties: true}
    Caller:
      type: object
      required: [id, role]
      additionalProperties: false
      properties:
        id: {type: string}
        role: {type: string, enum: [agent, approver, auditor, admin]}
        name: {type: string}
        created: {$ref: "#/components/schemas/Time"}
    Connector:
      type: object
      required: [name, description, input_schema]
      additionalProperties: false
      properties:
        name: {type: string, example: "http:get"}
        description: {type: string}
        input_schema: {type: object, description: A JSON Schema}
    Connectors:
      type: object
      required: [connectors]
      additionalProperties: false
      properties:
        connectors: {type: array, items: {$ref: "#/components/schemas/Connector"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Bundle:
      type: object
      required: [main, files]
      additionalProperties: false
      properties:
        main: {type: string, description: "The model's file", example: refund.bpmn}
        files: {type: object, additionalProperties: {type: string}, description: "Texts, by their paths from the model's folder"}
    Workflow:
      type: object
      required: [id, title, source, digest]
      properties:
        id: {type: string}
        title: {type: string}
        version: {type: string, description: As its file states it}
        description: {type: string}
        rules: {type: array, items: {type: string}}
        inputs: {type: array, items: {type: object}}
        activities: {type: array, items: {type: object}}
        hides_bundled: {type: boolean, description: "The workflow has the id of a bundled one, and is not that one"}
        source: {type: string, example: "published:refund@2"}
        digest: {type: string}
        bundle: {$ref: "#/components/schemas/Bundle"}
    Workflows:
      type: object
      required: [workflows]
      additionalProperties: false
      properties:
        workflows: {type: array, items: {$ref: "#/components/schemas/Workflow"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Version:
      type: object
      required: [version, title, digest, published]
      properties:
        version: {type: integer, description: Counts from 1}
        declared_version: {type: string, description: As its file states it}
        title: {type: string}
        digest: {type: string}
        published: {$ref: "#/components/schemas/Time"}
        by: {type: string}
    VersionWithFiles:
      allOf:
        - {$ref: "#/components/schemas/Version"}
        - {type: object, required: [id, bundle], properties: {id: {type: string}, bundle: {$ref: "#/components/schemas/Bundle"}}}
    Publication:
      allOf:
        - {$ref: "#/components/schemas/Version"}
        - type: object
          required: [id, created]
          properties:
            id: {type: string}
            created: {type: boolean}
            problems: {$ref: "#/components/schemas/Problems"}
    Model:
      type: object
      required: [id, active, versions]
      additionalProperties: false
      properties:
        id: {type: string}
        active: {type: integer, description: 0 if none is}
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
        activations:
          type: array
          items:
            type: object
            required: [version, time]
            properties: {version: {type: integer}, time: {$ref: "#/components/schemas/Time"}, by: {type: string}}
    Models:
      type: object
      required: [models]
      additionalProperties: false
      properties:
        models: {type: array, items: {$ref: "#/components/schemas/Model"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Activating:
      type: object
      required: [version]
      additionalProperties: false
      properties:
        version: {type: integer, minimum: 1}
    Starting:
      type: object
      required: [workflow_id]
      additionalProperties: false
      properties:
        workflow_id: {type: string}
        variables: {$ref: "#/components/schemas/Variables"}
        goal: {type: string}
        workspace: {type: string, description: A folder on the server}
        parent_session: {type: string}
    Cancelling:
      type: object
      additionalProperties: false
      properties:
        reason: {type: string}
    Resolving:
      type: object
      additionalProperties: false
      properties:
        element_id: {type: string, description: The oldest incident if left out}
        variables: {$ref: "#/components/schemas/Variables"}
    Reactivating:
      type: object
      additionalProperties: false
      properties:
        variables: {$ref: "#/components/schemas/Variables"}
    Event:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: {type: string}
        variables: {$ref: "#/components/schemas/Variables"}
    Answer:
      type: object
      required: [option_id]
      additionalProperties: false
      properties:
        option_id: {type: string}
        comment: {type: string}
        visit: {type: integer, description: "As listed. It is required if the session has asked this checkpoint more than once."}
    Status: {type: string, enum: [active, checkpoint, checking, waiting, incident, completed, failed, terminated, damaged]}
    Finding:
      type: object
      required: [id, code, level, message]
      additionalProperties: false
      properties:
        id: {type: string, description: "It survives a rebase, and changes when what the finding is about changes"}
        code: {type: string, example: TEST_LOST}
        level: {type: string, enum: [block, ask, note]}
        message: {type: string}
        path: {type: string}
        line: {type: integer}
        test: {type: string}
        reason: {type: string, description: "In a view, why the agent holds that it should stand"}
        relayed: {type: boolean, description: "In a view, that only the agent says it was accepted. It is still open."}
        waiver:
          type: object
          description: In a view, a person's acceptance
          required: [assurance]
          additionalProperties: false
          properties:
            by: {type: string}
            assurance: {type: string, enum: [elicited, identified]}
            reason: {type: string}
    Claim: {type: string, enum: [fix, feature, refactor, change], description: What the work claims}
    Change:
      type: object
      description: What differs from the base
      required: [files, lines, code_lines, paths]
      additionalProperties: false
      properties:
        files: {type: integer}
        lines: {type: integer, description: Added and removed}
        code_lines: {type: integer, description: "Without tests, docs and lock files"}
        paths: {type: array, nullable: true, items: {type: string}, description: The first 500}
    Tests:
      type: object
      description: How the tests ended on the changed tree
      required: [passed, failed, skipped]
      additionalProperties: false
      properties:
        passed: {type: integer}
        failed: {type: integer}
        skipped: {type: integer}
        proving: {type: array, items: {type: string}, description: Some that fail without the change and pass with it}
        more_proving: {type: integer, description: How many more there are}
    View:
      type: object
      description: The view that the MCP tools give. Only a start's has handles.
      required: [session_index, status]
      properties:
        session_index: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        hides_bundled: {type: boolean, description: "The workflow has the id of a bundled one, and is not that one"}
        workflow_id: {type: string}
        goal: {type: string}
        verdict: {type: string, enum: [clean, review, failed], description: Left out if the change was not examined as it now is}
        examined: {type: string, description: The verdict in a sentence, example: The verdict is clean.}
        claim: {$ref: "#/components/schemas/Claim"}
        change: {$ref: "#/components/schemas/Change"}
        tests: {$ref: "#/components/schemas/Tests"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        proven_by: {type: array, items: {type: string}, description: "In an agent's view, the proving tests of the activity that just ended"}
        checked: {type: object, additionalProperties: {type: string}, description: How each check of the activity that just ended went}
        activities:
          type: array
          items:
            type: object
            required: [activity_id, name]
            properties:
              activity_id: {type: string}
              activity_handle: {type: string}
              name: {type: string}
              instructions: {type: string}
              prove: {$ref: "#/components/schemas/Claim"}
        checkpoint: {$ref: "#/components/schemas/Checkpoint"}
        awaiting:
          type: array
          items:
            type: object
            required: [kind, element_id]
            properties: {kind: {type: string}, element_id: {type: string}, name: {type: string}, due: {$ref: "#/components/schemas/Time"}}
        incidents:
          type: array
          items: {type: object, properties: {element_id: {type: string}, reason: {type: string}}}
        variables: {$ref: "#/components/schemas/Variables"}
        warnings:
          type: array
          items: {type: object, properties: {code: {type: string}, layer: {type: integer}, message: {type: string}}}
    Summary:
      type: object
      required: [session_index, status]
      properties:
        session_index: {type: string}
        hides_bundled: {type: boolean, description: "The workflow has the id of a bundled one, and is not that one"}
        workflow_id: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        at: {type: string, description: The element that it stands at}
        goal: {type: string}
        parent_session: {type: string}
        workspace: {type: string}
        machine: {type: string, description: The one that holds the workspace if that is not the server}
        started: {$ref: "#/components/schemas/Time"}
        updated: {$ref: "#/components/schemas/Time"}
        calls: {type: integer}
        problem: {type: string, description: Why a damaged session cannot be read}
    Sessions:
      type: object
      required: [sessions]
      additionalProperties: false
      properties:
        sessions: {type: array, items: {$ref: "#/components/schemas/Summary"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Checkpoint:
      type: object
      required: [checkpoint_id, message, options, assurance]
      properties:
        checkpoint_id: {type: string, description: "The server asks `findings` and `scope` itself"}
        message: {type: string}
        options:
          type: array
          items: {type: object, required: [id, label], properties: {id: {type: string}, label: {type: string}}}
        assurance: {type: string, enum: [relayed, elicited, identified], description: The least that it accepts}
        approver: {type: string}
    OpenCheckpoint:
      allOf:
        - {$ref: "#/components/schemas/Checkpoint"}
        - type: object
          required: [session_index, workflow_id, name, visit, answerable]
          properties:
            session_index: {type: string}
            workflow_id: {type: string}
            goal: {type: string}
            name: {type: string}
            visit: {type: integer}
            answerable: {type: boolean, description: "Whether this caller's answer would count"}
    Checkpoints:
      type: object
      required: [checkpoints]
      additionalProperties: false
      properties:
        checkpoints: {type: array, items: {$ref: "#/components/schemas/OpenCheckpoint"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Head:
      type: object
      required: [seq, hash]
      properties: {seq: {type: integer}, hash: {type: string}}
    Row:
      type: object
      required: [seq, time, kind, type, elementID, attrs, hash]
      additionalProperties: false
      properties:
        seq: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        kind: {type: string, enum: [input, derived, audit]}
        type: {type: string}
        elementID: {type: string}
        attrs: {type: object}
        hash: {type: string}
    History:
      type: object
      required: [rows, head, ended]
      additionalProperties: false
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        head: {$ref: "#/components/schemas/Head"}
        ended: {type: boolean}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Export:
      type: object
      required: [format, engine, session, head, signature, bundle, rows]
      properties:
        format: {type: integer}
        engine: {type: integer}
        session: {type: string}
        head: {$ref: "#/components/schemas/Head"}
        signature: {type: object}
        bundle: {$ref: "#/components/schemas/Bundle"}
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
    Verdict:
      type: object
      required: [chainLen, match, versionSkew, divergences, signature]
      properties:
        chainLen: {type: integer}
        match: {type: boolean}
        versionSkew: {type: boolean}
        divergences:
          type: array
          items:
            type: object
            properties:
              index: {type: integer, description: "Among the derived rows; for the field `findings`, the observation's seq"}
              field: {type: string, enum: [type, elementID, attrs, length, findings]}
              recorded: {nullable: true}
              replayed: {nullable: true}
        recordedWith: {type: integer}
        replayedWith: {type: integer}
        signature: {type: string, enum: [valid, invalid, unchecked]}
        chain: {type: string, enum: [intact, broken]}
