#pragma once

#include "rankstream/dataset.h"
#include "rankstream/error.h"
#include "rankstream/export.h"
#include "rankstream/network.h"
#include "rankstream/train.h"
