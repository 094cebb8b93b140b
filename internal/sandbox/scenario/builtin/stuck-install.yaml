format: 1
description: The operator roles cannot be assumed. WebIdentityErr never clears and the state stays installing.
base: recorded-4.19
until: 431s
