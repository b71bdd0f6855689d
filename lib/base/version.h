#pragma once

#define STOPFRAME_VERSION "0.1.0"
