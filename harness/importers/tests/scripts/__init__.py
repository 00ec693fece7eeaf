"""Divides tests into steps and answers. This package runs in the sandbox, without the solution.

It follows a test statement by statement. What depends only on the test (tables, expected values,
messages) is *known*, and is computed here. What depends on the code under test or on the outside
world is *unknown*, and is written down as a step, with the known parts put in as literals.

Read in this order: `model`, `known`, `writing`, `claims`, `walker`, `fixtures`, `grouping`,
`main`.
"""
