/* What a mapped file offers for unwinding and naming. */
#pragma once

#include "doctor.h"
#include "sampler/target/modules/module_cache.h"

/* Leaves debug_package NULL. The caller frees the path. */
struct module_health module_health_assess(const struct mapping *mapping);
