/* Fills, indexes, queries and changes a database in memory. */
#include <stdio.h>
#include <string.h>

#include "sqlite3.h"

static const char SCRIPT[] =
    "CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, price REAL, name TEXT);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)"
    "  INSERT INTO item SELECT i, i * 7919 % 101, i * 104729 % 10007 / 4.0,"
    "    printf('item-%x', i * 2654435761 % 1000003) FROM n;"
    "CREATE INDEX by_name ON item(name);"
    "CREATE INDEX by_kind ON item(kind, price);"
    "SELECT kind, count(*), sum(price) FROM item GROUP BY kind ORDER BY 3 DESC, 1 LIMIT 3;"
    "SELECT count(*), max(name) FROM item WHERE name LIKE '%a_b%';"
    "SELECT count(*) FROM item a JOIN item b ON a.kind = b.kind AND b.price < a.price / 20;"
    "SELECT sum(place * id) FROM"
    "  (SELECT id, rank() OVER (PARTITION BY kind ORDER BY name) AS place FROM item);"
    "UPDATE item SET price = price * 2, name = upper(name) WHERE id % 3 = 0;"
    "DELETE FROM item WHERE id % 5 = 0;"
    "SELECT count(DISTINCT substr(name, 1, 8)), total(price) FROM item;"
    "PRAGMA integrity_check;";

static int no_randomness(sqlite3_vfs *vfs, int count, char *bytes) {
    memset(bytes, 0, count);
    return count;
}

/* A database in memory needs no files, but SQLite wants a file system to exist. */
int sqlite3_os_init(void) {
    static sqlite3_vfs none = {
        .iVersion = 1, .mxPathname = 64, .zName = "none", .xRandomness = no_randomness};
    return sqlite3_vfs_register(&none, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }

static int print_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? '|' : '\n');
    return 0;
}

int main(void) {
    sqlite3 *db;
    if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, SCRIPT, print_row, NULL, NULL)) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
        return 1;
    }
    return sqlite3_close(db);
}
