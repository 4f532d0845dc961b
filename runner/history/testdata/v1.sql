-- A history file of format 1. Never edit it: every later version must read it.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE entries (
	id          INTEGER PRIMARY KEY,
	time_ms     INTEGER NOT NULL,
	host        TEXT NOT NULL,
	seq         INTEGER NOT NULL,
	host_limit  INTEGER,
	expires_ms  INTEGER,
	writer      TEXT NOT NULL,
	status      TEXT NOT NULL,
	exit_code   INTEGER,
	duration_ms INTEGER NOT NULL DEFAULT 0,
	tool        TEXT NOT NULL,
	operation   TEXT NOT NULL,
	sudo        INTEGER NOT NULL,
	path        TEXT NOT NULL,
	command     TEXT NOT NULL,
	error       TEXT NOT NULL DEFAULT '',
	stdout      TEXT NOT NULL DEFAULT '',
	stderr      TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX entries_by_host ON entries (host, seq);
CREATE INDEX entries_by_expiry ON entries (expires_ms) WHERE expires_ms IS NOT NULL;
CREATE INDEX entries_running ON entries (writer) WHERE status = 'running';
INSERT INTO entries VALUES
	(1, 1767225600000, 'web1', 1, 500, NULL, 'GONE', 'success', 0, 12, 'ssh_exec', 'exec', 1, '', 'echo é', '', 'é', 'warning'),
	(2, 1767225601000, 'web1', 2, 500, NULL, 'GONE', 'error', 2, 7, 'ssh_exec', 'exec', 0, '', 'ls /none', '', '', 'missing'),
	(3, 1767225660000, 'db', 1, NULL, NULL, 'GONE', 'denied', NULL, 0, 'ssh_write', 'write', 0, '/etc/motd', '', 'read-only', '', ''),
	(4, 1767225661000, 'db', 2, NULL, 32503680000000, 'GONE', 'timeout', NULL, 30000, 'run', 'exec', 0, '', 'sleep 99', 'too slow', '', ''),
	(5, 1767225662000, 'db', 3, NULL, NULL, 'GONE', 'interrupted', NULL, 0, 'run', 'exec', 0, '', 'make', '', '', ''),
	(6, 1767225780000, 'db', 4, NULL, NULL, 'GONE', 'running', NULL, 0, 'run', 'exec', 0, '', 'reboot', '', '', '');
