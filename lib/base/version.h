/* The version of stopframe. packaging/Makefile reads it from here. */
#pragma once

#define STOPFRAME_VERSION "0.1.0"
