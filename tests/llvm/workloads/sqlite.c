/* Fills a small shop's database, and queries, updates and checks it. */
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static sqlite3 *db;
static unsigned long long state = 1;

static unsigned next(unsigned bound) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (state >> 33) % bound;
}

static void check(int status) {
    if (status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW) return;
    fprintf(stderr, "%s\n", sqlite3_errmsg(db));
    exit(1);
}

static int print_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return 0;
}

static int add_row(void *sum, int count, char **values, char **names) {
    for (int i = 0; i < count; i++)
        for (char *c = values[i]; c && *c; c++) *(unsigned *)sum = *(unsigned *)sum * 31 + *c;
    return 0;
}

static void run(const char *sql) { check(sqlite3_exec(db, sql, print_row, NULL, NULL)); }

static void fill(void) {
    static const char *syllables[] = {"an", "ber", "co", "dal", "en", "fi", "gor", "hu", "is", "jo", "ka", "lum"};
    sqlite3_stmt *insert;
    run("BEGIN");
    check(sqlite3_prepare_v2(db, "INSERT INTO customer VALUES (NULL, ?, ?, json_object('tier', ?, 'tags', json_array(?1, ?2)))", -1, &insert, NULL));
    for (int i = 0; i < 2000; i++) {
        char name[32];
        int first = next(12), second = next(12), third = next(12);
        sqlite3_snprintf(sizeof name, name, "%s%s%s %d", syllables[first], syllables[second], syllables[third], i);
        sqlite3_bind_text(insert, 1, name, -1, SQLITE_TRANSIENT);
        sqlite3_bind_text(insert, 2, syllables[next(12)], -1, SQLITE_STATIC);
        sqlite3_bind_int(insert, 3, next(5));
        check(sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    check(sqlite3_prepare_v2(db, "INSERT INTO sale VALUES (NULL, ?, ?, ?, date('2020-01-01', ? || ' days'))", -1, &insert, NULL));
    for (int i = 0; i < 8000; i++) {
        sqlite3_bind_int(insert, 1, next(2000) + 1);
        sqlite3_bind_int(insert, 2, next(300));
        sqlite3_bind_double(insert, 3, next(100000) / 100.0);
        sqlite3_bind_int(insert, 4, next(1500));
        check(sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    run("COMMIT");
}

/* Many short statements, so that parsing and planning count too. */
static void point_queries(void) {
    unsigned sum = 0;
    for (int i = 0; i < 500; i++) {
        int customer = next(2000), item = next(300);
        char *sql = sqlite3_mprintf(
            "SELECT c.name, count(*), max(s.price) FROM customer c LEFT JOIN sale s ON s.customer = c.id"
            " WHERE c.id BETWEEN %d AND %d AND (s.item IS NULL OR s.item <> %d) GROUP BY c.id;"
            "UPDATE sale SET price = price + 1 WHERE customer = %d AND item < %d",
            customer, customer + 3, item, customer, item);
        check(sqlite3_exec(db, sql, add_row, &sum, NULL));
        sqlite3_free(sql);
    }
    printf("point queries %u\n", sum);
}

int main(void) {
    check(sqlite3_open(":memory:", &db));
    run("CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT UNIQUE, city TEXT, extra TEXT);"
        "CREATE TABLE sale (id INTEGER PRIMARY KEY, customer INT, item INT, price REAL, day TEXT);"
        "CREATE TABLE log (sale INT PRIMARY KEY, changes INT) WITHOUT ROWID;"
        "CREATE INDEX sale_customer ON sale (customer, item);"
        "CREATE TRIGGER audit AFTER UPDATE ON sale BEGIN"
        " INSERT INTO log VALUES (new.id, 1) ON CONFLICT DO UPDATE SET changes = changes + 1; END");
    fill();
    run("CREATE INDEX sale_day ON sale (day); ANALYZE");
    point_queries();
    run("SELECT city, count(*), round(sum(price), 2) FROM customer c JOIN sale ON customer = c.id GROUP BY 1 ORDER BY 3 DESC;"
        "SELECT strftime('%Y', day), count(DISTINCT item), round(avg(price), 3) FROM sale GROUP BY 1;"
        "SELECT count(*), min(name), max(upper(name)) FROM customer WHERE name LIKE '%ber%1%' OR name GLOB '[a-d]*7';"
        "SELECT extra ->> 'tier', count(*), sum(length(extra -> '$.tags')) FROM customer GROUP BY 1;"
        "SELECT sum(place), round(max(running), 2) FROM (SELECT rank() OVER w place, sum(price) OVER w running"
        " FROM sale WHERE item < 100 WINDOW w AS (PARTITION BY item ORDER BY price));"
        "SELECT count(*) FROM sale a WHERE price > (SELECT avg(price) FROM sale b WHERE b.customer = a.customer);"
        "SELECT count(*) FROM (SELECT customer FROM sale WHERE item < 50 EXCEPT SELECT id FROM customer WHERE city < 'e');"
        "WITH RECURSIVE walk(n, steps) AS (SELECT 27, 0 UNION ALL SELECT iif(n % 2, 3 * n + 1, n / 2 + steps % 3),"
        " steps + 1 FROM walk WHERE steps < 10000 AND n < 1e15) SELECT count(*), max(n) FROM walk;"
        "DELETE FROM sale WHERE item % 3 = 0;"
        "SELECT count(*), sum(changes) FROM log;"
        "VACUUM; PRAGMA integrity_check");
    return sqlite3_close(db);
}
