format: 1
description: A quick install in which OCM ignores the create call's users, so an admin must be added afterwards.
base: quick
login: {delay: 20s, ignoreCreateAdmin: true}
