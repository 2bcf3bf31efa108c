#pragma once

#include "rankstream/approximate.h"
#include "rankstream/convert.h"
#include "rankstream/dataset.h"
#include "rankstream/decompose.h"
#include "rankstream/ensemble.h"
#include "rankstream/error.h"
#include "rankstream/export.h"
#include "rankstream/fit.h"
#include "rankstream/network.h"
#include "rankstream/solve.h"
#include "rankstream/train.h"
#include "rankstream/ulra.h"
