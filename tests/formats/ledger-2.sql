-- A ledger of format 2: its tables as that Pillion made them in SQLite, and some studies.
CREATE TABLE formats ( version INTEGER NOT NULL, PRIMARY KEY (version) );
CREATE TABLE studies ( id VARCHAR NOT NULL, uid VARCHAR NOT NULL, state VARCHAR NOT NULL, last_image_at DOUBLE NOT NULL, failure VARCHAR, accession VARCHAR, images INTEGER DEFAULT '0' NOT NULL, kept_since DOUBLE, PRIMARY KEY (id) );
CREATE INDEX ix_studies_accession ON studies (accession);
CREATE INDEX ix_studies_kept_since ON studies (kept_since);
CREATE INDEX ix_studies_last_image_at ON studies (last_image_at);
CREATE INDEX studies_state ON studies (state);
CREATE TABLE alerts ( study VARCHAR NOT NULL, text VARCHAR NOT NULL, at DOUBLE NOT NULL, PRIMARY KEY (study, text), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE TABLE images ( study VARCHAR NOT NULL, sop_uid VARCHAR NOT NULL, "key" VARCHAR NOT NULL, lot VARCHAR, PRIMARY KEY (study, sop_uid), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE INDEX images_uid ON images (sop_uid);
CREATE TABLE jobs ( task VARCHAR NOT NULL, study VARCHAR NOT NULL, created_at DOUBLE NOT NULL, due_at DOUBLE NOT NULL, announced BOOLEAN NOT NULL, attempts INTEGER NOT NULL, claim VARCHAR, leased_until DOUBLE NOT NULL, cause VARCHAR, held_until DOUBLE, held_by VARCHAR, draft JSON, PRIMARY KEY (task, study), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE INDEX jobs_due ON jobs (announced, due_at);
CREATE INDEX jobs_study ON jobs (study);
CREATE TABLE results ( number INTEGER NOT NULL, study VARCHAR NOT NULL, analysis VARCHAR, inputs VARCHAR NOT NULL, created_at DOUBLE NOT NULL, document JSON NOT NULL, PRIMARY KEY (number), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE INDEX ix_results_study ON results (study);
CREATE TABLE objects ( sop_uid VARCHAR NOT NULL, result INTEGER NOT NULL, position INTEGER NOT NULL, kind VARCHAR NOT NULL, "key" VARCHAR NOT NULL, series_uid VARCHAR, PRIMARY KEY (sop_uid), FOREIGN KEY(result) REFERENCES results (number) );
CREATE INDEX ix_objects_result ON objects (result);
CREATE TABLE deliveries ( sop_uid VARCHAR NOT NULL, destination VARCHAR NOT NULL, status VARCHAR NOT NULL, detail VARCHAR, PRIMARY KEY (sop_uid, destination), FOREIGN KEY(sop_uid) REFERENCES objects (sop_uid) );
PRAGMA user_version = 2;
INSERT INTO formats VALUES (2);
INSERT INTO studies VALUES ('revised', '1.1', 'done', 5, NULL, 'ACC-1', 1, 5),
    ('sending', '1.2', 'delivering', 6, NULL, NULL, 1, NULL),
    ('broken', '1.3', 'failed', 7, 'a cause', NULL, 1, NULL),
    ('mended', '1.4', 'done', 8, NULL, NULL, 0, NULL),
    ('unrelated', '1.5', 'done', 9, NULL, NULL, 0, NULL);
INSERT INTO images VALUES ('revised', '2.1', 'revised/a.dcm', 'x'), ('sending', '2.2', 'sending/a.dcm', 'x'),
    ('broken', '2.3', 'broken/a.dcm', 'x');
INSERT INTO jobs VALUES ('deliver', 'sending', 6, 6, false, 2, NULL, 0, 'no answer', NULL, NULL, NULL);
INSERT INTO results (study, analysis, inputs, created_at, document) VALUES
    ('revised', NULL, 'u', 3, '{"outcome": "declined", "reason": "no analysis fits"}'),
    ('revised', 'brain', 'v', 4, '{"outcome": "declined", "reason": "a gap"}'),
    ('revised', 'brain', 'w', 5, '{"outcome": "findings", "reason": null}'),
    ('sending', 'chest', 'x', 6, '{"outcome": "nothing-found", "reason": null}'),
    ('broken', 'brain', '', 7, '{"outcome": "failed", "reason": "a cause"}'),
    ('mended', 'brain', 'y', 7, '{"outcome": "unreliable", "reason": "unsure"}'),
    ('mended', 'brain', '', 8, '{"outcome": "failed", "reason": "a cause"}'),
    ('unrelated', NULL, 'z', 9, '{"outcome": "declined", "reason": "no analysis fits"}');
INSERT INTO objects VALUES ('3.1', 3, 0, 'report', 'revised/b.dcm', '4.1'), ('3.2', 4, 0, 'report', 'sending/b.dcm', '4.2');
INSERT INTO deliveries VALUES ('3.1', 'pacs', 'delivered', 'status 0000'), ('3.2', 'pacs', 'pending', NULL);
