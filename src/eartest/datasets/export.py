"""The released name of `eartest.exports.export`."""

from eartest.exports.export import export as export
