import pytest


@pytest.mark.parametrize(
    ("train", "flags", "new", "labels"),
    [
        ("u,v,y\n1,9,a\n9,1,b\n", (), "V,note,U\n9,hi,1\n,,\n1,,9\n", "abb"),
        ("u,v,y\n1,9,a\n9,1,b\n", (), "u\n1\n\n9\n", "abb"),
        ("x1,x2,y\n1,9,a\n9,1,b\n", (), "9,1\n1,9\n", "ba"),
        ("u;y\n1,5;a\n9,5;b\n", (), "u\n2,5\n8,5\n", "ab"),
        ("c,y\nred,a\nred,a\nblue,b\n", (), "c,n\nBLUE,1\ngreen,1\n", "ba"),
        ("c,y\n007,b\n7,a\n", ("--text", "c"), "c,n\n7,1\n007,1\n", "ab"),
        ("a,1,5\na,2,6\nb,8,5\nb,9,6\n", ("--target", 1), "1,9\n9,1\n", "ab"),
        ("a,1,5\na,2,6\nb,8,5\nb,9,6\n", ("--target", 1), "b,1,\n", "a"),
        ("red,x,a\nred,x,a\nblue,x,b\nblue,x,b\n", (), "blue,x\n", "b"),
        ("n;y\n900;a\n1.200,5;b\n", (), "n;k\n1.300;1\n", "b"),
        ("k;n;y\n2,5;950;a\n2,5;1.200;b\n", ("--drop", "k"), "n\n1.200\n800\n", "ba"),
        ("n;y\nRp950;a\nRp20.000;b\n", (), "n\n25.000\n", "b"),
        ("1,2,a\n2,3,a\n5,6,b\n", (), ",\n6,7\n", "ab"),
        ("c,y\n-A,a\n+B,b\n+B,b\n", (), "c,n\n'-A,1\n'+B,1\n", "ab"),
        ("d,y\n13/01/2024,a\n15/03/2024,b\n", (), "d,k\n01/04/2024,1\n2024-01-04,1\n", "ba"),
        ("x,y\n-1,b\n1,a\n2,a\n9,b\n", ("--missing", -1), "x,k\n-1,1\n0,1\n", "ba"),
    ],
)
def test_new_rows_are_read_as_training_read_its_own(
    predict, model_of, write, train, flags, new, labels
):
    assert (
        "".join(row["prediction"] for row in predict(model_of(train, *flags), write(new))) == labels
    )


@pytest.mark.parametrize(
    ("train", "new", "words"),
    [
        ("height,v,y\n1,9,a\n9,1,b\n", "v,w\n9,1\n", "lacks height"),
        ("label,x1,x2\n0,1,9\n1,9,9\n", "0,1,9\n1,9,9\n", "needs a header"),
        ("x1,x2,y\n1,9,a\n9,1,b\n", "7,1,9,0\n8,9,1,0\n", "needs a header"),
        ("v,x1,y\n5,1,a\n5,9,b\n", ",v,y\n0,5,a\n1,5,b\n", "lacks x1"),
        ("1,9,5,a\n9,1,5,b\n", "1,9\n", "has 2 columns, but the training file had 4"),
        ("x,y\n1,a\n9,b\n", "x,k\n1,1\nten,1\n", "line 3, column 'x': 'ten'"),
        ("n;y\n900;a\n1.200,5;b\n", "n,k\n1.300,1\n", "--decimal"),
        ("x,y\n10%,a\n90%,b\n", "x,k\n0.9,1\n", "unit (%)"),
        ("x,y\n0.1,a\n0.9,b\n", "x,k\n10%,1\n", "unit (none)"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(gdcli, model_of, write, train, new, words):
    assert words in gdcli.refusal("predict", model_of(train), write(new), code=1)
