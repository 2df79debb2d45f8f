<?xml version="1.0"?>
<metalink xmlns="http://www.metalinker.org/"><!-- a comment --><files><file name="repomd.xml">
<hash type="sha256">a</hash><url>http://u/repodata/repomd.xml?a&amp;b</url></file></files></metalink>
