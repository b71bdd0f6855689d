/* The fields that refer to other records are marked in the table of fields. */
#pragma once

#include "lib/record/fields.h"
