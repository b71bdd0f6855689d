/* The archives of elfutils 0.192 call these functions, and leave them out. Each gets the address of
 * a tree's root. They take no lock, like elfutils as it is built by default. */
#include <search.h>
#include <stddef.h>

/* Only elfutils calls them, and its header is not installed. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison_fn_t compare)
{
    return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison_fn_t compare)
{
    return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison_fn_t compare)
{
    return tdelete(key, root, compare);
}

void eu_tdestroy(void **root, void (*free_key)(void *))
{
    tdestroy(*root, free_key);
    *root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_key)(void *))
{
    eu_tdestroy(root, free_key);
}
