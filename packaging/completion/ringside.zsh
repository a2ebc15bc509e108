# The build puts `_ringside_look_up COMMAND` above, which sets these two.
local -a subcommands specifications
local curcontext=${curcontext%:*:*}:ringside-$words[2]:

_ringside_look_up $words[2]
if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
	_arguments '--help[list the commands]' '--version[show the version]'
elif ((CURRENT == 2)) || [[ $words[2] == help && $CURRENT == 3 ]]; then
	_describe command subcommands
elif (($#specifications)); then
	shift words
	((CURRENT--))
	_arguments -S $specifications
fi
