#pragma once

#define PLACER_VERSION "0.1.0"
