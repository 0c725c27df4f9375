function __sandbox_complete
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -l offers (sandbox completion fish -- $before[2..-1] "$current" 2>/dev/null)
    if test "$offers" = :files
        __fish_complete_path "$current"
    else
        string join \n -- $offers
    end
end
complete -c sandbox -f -a '(__sandbox_complete)'
