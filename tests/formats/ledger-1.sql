-- A ledger of format 1: its tables as that Pillion made them, and a study in each state.
CREATE TABLE studies ( id VARCHAR NOT NULL, uid VARCHAR NOT NULL, state VARCHAR NOT NULL, last_image_at DOUBLE NOT NULL, failure VARCHAR, PRIMARY KEY (id) );
CREATE TABLE images ( study VARCHAR NOT NULL, sop_uid VARCHAR NOT NULL, "key" VARCHAR NOT NULL, PRIMARY KEY (study, sop_uid), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE TABLE jobs ( task VARCHAR NOT NULL, study VARCHAR NOT NULL, created_at DOUBLE NOT NULL, due_at DOUBLE NOT NULL, announced BOOLEAN NOT NULL, attempts INTEGER NOT NULL, claim VARCHAR, leased_until DOUBLE NOT NULL, PRIMARY KEY (task, study), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE INDEX jobs_due ON jobs (announced, due_at);
CREATE TABLE results ( number INTEGER NOT NULL, study VARCHAR NOT NULL, analysis VARCHAR, inputs VARCHAR NOT NULL, created_at DOUBLE NOT NULL, document JSON NOT NULL, PRIMARY KEY (number), FOREIGN KEY(study) REFERENCES studies (id) );
CREATE INDEX ix_results_study ON results (study);
CREATE TABLE objects ( sop_uid VARCHAR NOT NULL, result INTEGER NOT NULL, position INTEGER NOT NULL, kind VARCHAR NOT NULL, "key" VARCHAR NOT NULL, delivery VARCHAR NOT NULL, detail VARCHAR, PRIMARY KEY (sop_uid), FOREIGN KEY(result) REFERENCES results (number) );
CREATE INDEX ix_objects_result ON objects (result);
PRAGMA user_version = 1;
INSERT INTO studies VALUES ('done', '1.1', 'done', 5, NULL), ('sending', '1.2', 'delivering', 6, NULL),
    ('waiting', '1.3', 'receiving', 7, NULL), ('broken', '1.4', 'failed', 8, 'a cause');
INSERT INTO images VALUES ('done', '2.1', 'done/a.dcm'), ('done', '2.2', 'done/b.dcm'),
    ('sending', '2.3', 'sending/a.dcm'), ('waiting', '2.4', 'waiting/a.dcm'), ('broken', '2.5', 'broken/a.dcm');
INSERT INTO jobs VALUES ('deliver', 'sending', 6, 6, 0, 2, NULL, 0), ('analyze', 'waiting', 7, 7, 0, 0, NULL, 0);
INSERT INTO results VALUES (1, 'done', 'brain', 'x', 5, '{"outcome": "findings", "reason": null}'),
    (2, 'sending', 'brain', 'y', 6, '{"outcome": "findings", "reason": null}');
INSERT INTO objects VALUES ('3.1', 1, 0, 'report', 'done/c.dcm', 'delivered', 'status 0000'),
    ('3.2', 2, 0, 'seg', 'sending/b.dcm', 'refused', 'status 0122'),
    ('3.3', 2, 1, 'report', 'sending/c.dcm', 'pending', NULL);
