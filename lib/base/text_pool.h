/* Interns texts: a pool has one copy of each, so its texts can be compared by address. */
#pragma once

struct text_pool;

struct text_pool *text_pool_create(void);
void text_pool_destroy(struct text_pool *pool);

/* The pool's copy of text, which lives as long as the pool. */
const char *text_pool_add(struct text_pool *pool, const char *text);

/* The same, and frees text with g_free. */
const char *text_pool_take(struct text_pool *pool, char *text);
